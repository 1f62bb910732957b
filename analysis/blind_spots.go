package analysis

import (
	"math"
	"slices"

	"github.com/omptel/omptel/event"
)

const (
	maxLent    = 1 << 12
	maxDevices = 1 << 10
)

// blindSpots is what may have happened unseen. Detectors that reason from absence must ask it.
type blindSpots struct {
	// pausedUntil is the end of the last pause, or 0 if there was none.
	pausedUntil int64
	lost        bool
	// lent has, in order, host addresses whose device address the program asked for. A library
	// such as cuBLAS or MPI may use their buffers at any time.
	lent []uint64
}

// Pause is told when recording stops or resumes.
func (a *Analysis) Pause(paused bool, now int64) {
	if a.blind.pausedUntil = now; paused {
		a.blind.pausedUntil = math.MaxInt64
	}
}

// Lose is told that records were lost, at some time in the run.
func (a *Analysis) Lose() { a.blind.lost = true }

// Lend is told of a host address whose device address the program asked for.
func (a *Analysis) Lend(host uint64) {
	if at, known := slices.BinarySearch(a.blind.lent, host); !known && len(a.blind.lent) < maxLent {
		a.blind.lent = slices.Insert(a.blind.lent, at, host)
	}
}

// isLent looks at an operation's buffer from its start to the operation's end.
func (b *blindSpots) isLent(op *event.Operation) bool {
	start, end := op.Host, op.Host+op.Bytes
	if op.Kind == event.ToDevice || op.Kind == event.FromDevice {
		if end = op.HostSide() + op.Bytes; start == 0 {
			start = op.HostSide()
		}
	}
	at, _ := slices.BinarySearch(b.lent, start)
	return len(b.lent) == maxLent || at < len(b.lent) && b.lent[at] < end
}

// kernelTimes says when each device last ran a kernel.
type kernelTimes struct {
	byDevice  [maxDevices]int64
	anyDevice int64
}

func (k *kernelTimes) note(device int32, launch *event.Operation) {
	last := &k.anyDevice
	if uint32(device) < maxDevices {
		last = &k.byDevice[device]
	}
	*last = max(*last, launch.End)
}

// ranSince goes by time, since another thread's region may be shown before one that began earlier.
func (k *kernelTimes) ranSince(device int32, time int64) bool {
	return uint32(device) >= maxDevices || max(k.byDevice[device], k.anyDevice) > time
}
