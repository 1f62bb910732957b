package sampling

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/event"
)

const (
	// The first perf event on a node makes the kernel wait for all its cores. A program that ends sooner is spared that.
	startDelay = 20 * time.Millisecond
	// ThreadsEvery is how often new threads are looked for, if Append is called that often.
	ThreadsEvery = time.Duration(1 << 28) // 268 ms
	maxThreads   = 256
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
	if s.threads.buffers == nil {
		select {
		case s.threads = <-s.opened:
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
	for _, b := range s.threads.buffers {
		s.lost += b.drain(take)
	}
	if now >= s.threadsDue && len(s.threads.buffers) > 0 {
		s.threadsDue = now + int64(ThreadsEvery/2) // wakings are not exact
		s.threads.update(func(ended *buffer) { s.lost += ended.drain(take) })
	}
	return samples
}

// Sites returns a function that gives the site of each sample so far. It waits briefly for those that are being read.
func (s *Sampler) Sites() func(address int32) event.Site { return s.names.lookUp() }

// IsActive says whether the program has run its own code lately.
func (s *Sampler) IsActive() bool { return s.clock.Now()-s.latest < int64(time.Second) }

// Problem says why there are no samples or why some are missing, as a sentence without its full stop.
func (s *Sampler) Problem() string {
	switch t := &s.threads; {
	case t.obstacle != nil && !t.anyOpened:
		return fmt.Sprintf("has no samples of host code, because %s. To get them, %s", t.obstacle.Reason, t.obstacle.Fix)
	case t.obstacle != nil:
		return fmt.Sprintf("has threads whose host code was not sampled, because %s", t.obstacle.Reason)
	case s.lost > 0:
		return fmt.Sprintf("lost %d samples of host code, because the sidecar did not read them in time", s.lost)
	}
	return ""
}

// threads has a buffer for each thread of the process.
type threads struct {
	folder  string
	buffers map[int]*buffer
	// clockOffset is what this process's time namespace adds to the kernel's monotonic clock.
	clockOffset int64
	anyOpened   bool
	// obstacle is why the last thread that was left out has no buffer.
	obstacle *Obstacle
}

func openThreads(folder string) threads {
	t := threads{folder: folder + "task", buffers: map[int]*buffer{}, clockOffset: monotonicOffset()}
	if folder == "" {
		t.obstacle = &Obstacle{"/proc does not show the process", "mount /proc anew in its PID namespace"}
	} else if t.obstacle = deadlyFilter(); t.obstacle == nil {
		t.update(nil)
	}
	return t
}

// update opens the buffers of new threads, and closes those of threads that have ended after a last look.
func (t *threads) update(lastLook func(*buffer)) {
	entries, _ := os.ReadDir(t.folder) // none once the process is gone
	alive := make(map[int]bool, len(entries))
	for _, entry := range entries {
		id, _ := strconv.Atoi(entry.Name())
		alive[id] = true
	}
	for id, b := range t.buffers {
		if !alive[id] {
			lastLook(b)
			b.close()
			delete(t.buffers, id)
		}
	}
	for _, entry := range entries {
		if id, _ := strconv.Atoi(entry.Name()); t.buffers[id] == nil && !t.open(id) {
			return
		}
	}
}

// open says whether further threads are worth trying.
func (t *threads) open(id int) bool {
	if len(t.buffers) == maxThreads {
		t.obstacle = &Obstacle{Reason: fmt.Sprintf("it had more than %d threads at once", maxThreads)}
		return false
	}
	b, err := openBuffer(id)
	switch {
	case err == nil:
		t.buffers[id], t.anyOpened = b, true
	case !errors.Is(err, unix.ESRCH): // else it has just ended
		t.obstacle = readPolicy().explain(err)
		return false
	}
	return true
}

func monotonicOffset() int64 {
	var seconds, nanos int64
	offsets, _ := os.ReadFile("/proc/self/timens_offsets") // absent where there are no time namespaces
	_, rest, _ := strings.Cut(string(offsets), "monotonic")
	_, _ = fmt.Sscan(rest, &seconds, &nanos)
	return seconds*int64(time.Second) + nanos
}
