package sampling

// This file keeps a buffer for each thread of the process.

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxThreads = 256
	// The kernel stops and starts a sampled thread's timer whenever the thread leaves or gets a core, which takes
	// 2 microseconds in a virtual machine. So a thread rests from sampling while it switches more often a second than this.
	maxSwitchRate = 2000
)

type thread struct {
	// buffer is nil while the thread rests.
	buffer *buffer
	// switches is the count at the last update. It is the buffer's, or during a rest the scheduler's.
	switches uint32
}

type threads struct {
	folder string
	byID   map[int]*thread
	// clockOffset is what this process's time namespace adds to the kernel's monotonic clock.
	clockOffset int64
	updated     time.Time
	anyOpened   bool
	// obstacle is why the last thread that was left out has no buffer.
	obstacle *Obstacle
	// anyRests says that some thread rests now, and rested is for how long that has been so in all.
	anyRests bool
	rested   time.Duration
}

func openThreads(folder string) threads {
	t := threads{folder: folder + "task/", byID: map[int]*thread{}, clockOffset: monotonicOffset()}
	if folder == "" {
		t.obstacle = &Obstacle{"/proc does not show the process", "mount /proc anew in its PID namespace"}
	} else if t.obstacle = deadlyFilter(); t.obstacle == nil {
		t.update(nil)
	}
	return t
}

// update opens the buffers of new threads. It closes, after a last look, those of threads that have ended or must rest.
func (t *threads) update(lastLook func(*buffer)) {
	entries, _ := os.ReadDir(t.folder) // none once the process is gone
	ids, alive := make([]int, len(entries)), make(map[int]bool, len(entries))
	for i, entry := range entries {
		ids[i], _ = strconv.Atoi(entry.Name())
		alive[ids[i]] = true
	}
	elapsed := time.Since(t.updated)
	if t.anyRests {
		t.rested += elapsed
	}
	t.updated, t.anyRests = time.Now(), false
	for id, known := range t.byID {
		switches := t.switches(id)
		isRestless := float64(switches-known.switches) > maxSwitchRate*elapsed.Seconds()
		if known.buffer != nil && (isRestless || !alive[id]) {
			lastLook(known.buffer)
			known.buffer.close()
			known.buffer = nil
			switches = t.switches(id)
		}
		if known.switches = switches; !alive[id] || known.buffer == nil && !isRestless {
			delete(t.byID, id) // if it lives, it is opened anew below
		}
		t.anyRests = t.anyRests || alive[id] && isRestless
	}
	for _, id := range ids {
		if t.byID[id] == nil && !t.open(id) {
			return
		}
	}
}

// switches counts how often a known thread has been given a core.
func (t *threads) switches(id int) uint32 {
	if b := t.byID[id].buffer; b != nil {
		return b.switches()
	}
	var ran, waited, turns uint64
	times, _ := os.ReadFile(t.folder + strconv.Itoa(id) + "/schedstat") // without it, a rest ends at the next update
	_, _ = fmt.Sscan(string(times), &ran, &waited, &turns)
	return uint32(turns)
}

// open says whether further threads are worth trying.
func (t *threads) open(id int) bool {
	if len(t.byID) == maxThreads {
		t.obstacle = &Obstacle{Reason: fmt.Sprintf("it had more than %d threads at once", maxThreads)}
		return false
	}
	b, err := openBuffer(id)
	switch {
	case err == nil:
		t.byID[id], t.anyOpened = &thread{b, b.switches()}, true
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
