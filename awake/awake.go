package awake

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// beat is slow, because waking is most of what an idle sidecar costs.
	beat = 250 * time.Millisecond
	// longestGap is the most that one stop adds to the clock.
	longestGap = beat + 100*time.Millisecond
)

var clock struct {
	sync.Mutex
	lastRead, now time.Time
	onBeat        atomic.Pointer[func()]
}

// Now falls behind time.Now at each stop, so compare it only with its own results.
func Now() time.Time {
	clock.Lock()
	defer clock.Unlock()
	read := time.Now()
	if clock.now.IsZero() {
		clock.lastRead, clock.now = read, read
		go func() {
			for range time.Tick(beat) {
				Now()
				if f := clock.onBeat.Load(); f != nil {
					(*f)()
				}
			}
		}()
	}
	clock.lastRead, clock.now = read, clock.now.Add(min(read.Sub(clock.lastRead), longestGap))
	return clock.now
}

// OnBeat sets the function that is called four times a second, when the clock wakes the process
// anyway. It must not block.
func OnBeat(f func()) {
	clock.onBeat.Store(&f)
	Now()
}

// WithTimeout is context.WithTimeout on this clock. When the time is up, context.Cause gives
// context.DeadlineExceeded. The context has no Deadline, which a server would enforce on its own clock.
func WithTimeout(parent context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	deadline := Now().Add(timeout)
	go func() {
		for left := timeout; left > 0; left = deadline.Sub(Now()) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(left):
			}
		}
		cancel(context.DeadlineExceeded)
	}()
	return ctx, func() { cancel(nil) }
}

// AfterFunc is time.AfterFunc on this clock.
func AfterFunc(wait time.Duration, f func()) (stop func()) {
	ctx, cancel := WithTimeout(context.Background(), wait)
	forget := context.AfterFunc(ctx, f)
	return func() {
		forget()
		cancel()
	}
}
