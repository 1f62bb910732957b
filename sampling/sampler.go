package sampling

import (
	"fmt"
	"time"

	"github.com/omptel/omptel/event"
)

const (
	// The first perf event on a node makes the kernel wait for all its cores. A program that ends sooner is spared that.
	startDelay = 20 * time.Millisecond
	// ThreadsEvery is how often Append should be called, at the least, for new threads to be found soon.
	ThreadsEvery = time.Duration(1 << 28) // 268 ms
)

// Clock is the one on which samples are timed.
type Clock interface {
	// Now is a recent time.
	Now() int64
	FromMonotonic(nanos int64) int64
}

// Sampler samples the threads of one process. It is for one goroutine.
type Sampler struct {
	clock Clock
	// opened delivers the first threads. Until then, threads is empty.
	opened  chan threads
	threads threads
	modules modules
	names   names

	threadsDue int64
	lost       int64
	// latest is the time of the last sample that was handed over.
	latest int64
}

// Start begins to sample a process soon, and returns at once. The folder is the process's in /proc, with a slash
// at its end, or empty if /proc does not show it.
func Start(folder string, clock Clock) *Sampler {
	s := &Sampler{
		clock: clock, opened: make(chan threads, 1), modules: modules{file: folder + "maps"},
		names: names{numbers: map[instruction]int32{}, known: map[event.Site]*event.Site{}},
	}
	time.AfterFunc(startDelay, func() { s.opened <- openThreads(folder) })
	return s
}

// Append adds the samples that were taken since the last call, in no order.
func (s *Sampler) Append(samples []event.Sample) []event.Sample {
	now := s.clock.Now()
	if s.threads.byID == nil {
		select {
		case s.threads = <-s.opened:
			s.threadsDue = now + int64(ThreadsEvery/4)
			s.modules.read(now) // the process may be gone before its first sample is read
		default:
		}
	}
	take := func(address uint64, monotonic int64) {
		at := s.clock.FromMonotonic(monotonic + s.threads.clockOffset)
		if in := s.modules.around(address, min(at, now), now); in.path != "" && !in.foreign {
			number := s.names.number(instruction{in.path, address - in.start + in.offset})
			samples, s.latest = append(samples, event.Sample{Time: at, Address: number}), max(s.latest, at)
		}
	}
	drain := func(b *buffer) { s.lost += b.drain(take) }
	for _, t := range s.threads.byID {
		if t.buffer != nil {
			drain(t.buffer)
		}
	}
	if now >= s.threadsDue && len(s.threads.byID) > 0 {
		s.threadsDue = now + int64(ThreadsEvery/4)
		s.threads.update(drain)
	}
	return samples
}

// Sites returns a function that gives the site of each sample so far. It waits briefly for those that are being read.
func (s *Sampler) Sites() func(address int32) event.Site { return s.names.lookUp() }

// IsActive says whether the program has run its own code lately, or may have done so unsampled.
func (s *Sampler) IsActive() bool {
	return s.clock.Now()-s.latest < int64(time.Second) || s.threads.anyRests
}

// Problem says why there are no samples or why some are missing, as a sentence that lacks its subject and its full stop.
func (s *Sampler) Problem() string {
	switch t := &s.threads; {
	case t.obstacle != nil && !t.anyOpened:
		return fmt.Sprintf("has no samples of host code, because %s. To get them, %s", t.obstacle.Reason, t.obstacle.Fix)
	case t.obstacle != nil:
		return fmt.Sprintf("has threads whose host code was not sampled, because %s", t.obstacle.Reason)
	case t.rested >= time.Second:
		return fmt.Sprintf("was not sampled for about %.0f s on one or more of its threads. With over %d context switches a second, "+
			"sampling would have slowed them", t.rested.Seconds(), maxSwitchRate)
	case s.lost > 0:
		return fmt.Sprintf("lost %d samples of host code, because the sidecar did not read them in time", s.lost)
	}
	return ""
}
