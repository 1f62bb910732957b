// Package devices follows how a process uses each device: what holds its memory, and when it is idle.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package devices

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/omptel/omptel/text/units"
)

const (
	maxDevices = 1 << 10
	maxHolders = 32
	// MaxBytes bounds what Encode gives, unless a process uses dozens of devices.
	MaxBytes = 16 << 10
)

// Use is what one process did with one device. Times are nanoseconds since the process began.
type Use struct {
	Device int32 `json:"device"`
	// Peak is the first moment at which the most memory was in use.
	Peak Moment `json:"peak"`
	// Levels has the most bytes that were in use in each Interval of the run.
	Levels   []int64  `json:"levels,omitempty"`
	Interval int64    `json:"interval,omitempty"`
	Failure  *Failure `json:"failure,omitempty"`
	// Idle is nil unless the device timed its own work.
	Idle *Idle `json:"idle,omitempty"`
}

// Moment is what held a device's memory at some time.
type Moment struct {
	Time int64 `json:"time"`
	// Holders has the largest first. If there are many, the last stands for all the rest.
	Holders []Holder `json:"holders,omitempty"`
}

// Holder is the buffers that one line has allocated for one variable.
type Holder struct {
	Variable string `json:"variable,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int64  `json:"line,omitempty"`
	Function string `json:"function,omitempty"`
	Module   string `json:"module,omitempty"`
	Offset   uint64 `json:"offset,omitempty"`
	Bytes    int64  `json:"bytes"`
	// Rest says that it sums up the holders that were too many to list.
	Rest bool `json:"rest,omitempty"`
}

// Failure is the last allocation that failed, and what held the memory then.
type Failure struct {
	Wanted Holder `json:"wanted"`
	Moment
}

// Idle is the time in which a device did no work for the process, by what the host did meanwhile.
type Idle struct {
	Launching int64 `json:"launching"`
	MPI       int64 `json:"mpi"`
	Host      int64 `json:"host"`
}

// Recorder is the stage that follows all of a process's devices.
type Recorder struct {
	start  int64
	memory []*memory // by device
	idle   idleness
}

// New returns a Recorder for a process that began at this time. HasDeviceTime says whether any device
// has said by now that it will report its own work.
func New(start int64, hasDeviceTime func() bool) *Recorder {
	return &Recorder{start: start, idle: idleness{settled: start, hasDeviceTime: hasDeviceTime}}
}

// Finish gives the use of each device that had memory or work. No event may follow.
func (r *Recorder) Finish(end int64) (uses []Use) {
	r.idle.finish(end)
	for number := range max(len(r.memory), len(r.idle.devices)) {
		use := Use{Device: int32(number), Idle: r.idle.of(number)}
		if number < len(r.memory) && r.memory[number] != nil {
			r.memory[number].describe(&use, end-r.start)
		} else if use.Idle == nil {
			continue
		}
		uses = append(uses, use)
	}
	return uses
}

// Encode gives JSON, in which the smallest holders make way if it would be longer than MaxBytes.
func Encode(uses []Use) string {
	for limit := maxHolders; ; limit /= 2 {
		for i := range uses {
			if uses[i].Peak.keep(limit); uses[i].Failure != nil {
				uses[i].Failure.keep(limit)
			}
		}
		// Numbers and strings cannot fail.
		if encoded, _ := json.Marshal(uses); len(encoded) <= MaxBytes || limit == 1 {
			return string(encoded)
		}
	}
}

// keep sums up all but the largest holders.
func (m *Moment) keep(largest int) {
	if len(m.Holders) > largest+1 {
		rest := Moment{Holders: m.Holders[largest:]}.Bytes()
		m.Holders = append(m.Holders[:largest], Holder{Bytes: rest, Rest: true})
	}
}

// Bytes is the memory that was in use.
func (m Moment) Bytes() (bytes int64) {
	for _, holder := range m.Holders {
		bytes += holder.Bytes
	}
	return bytes
}

// String gives "30.0 MB for u at a.c:12".
func (h Holder) String() string {
	text := units.Bytes(h.Bytes)
	if h.Variable != "" {
		text += " for " + h.Variable
	}
	switch {
	case h.Rest:
		text += " for others"
	case h.Line > 0:
		text += fmt.Sprintf(" at %s:%d", path.Base(h.File), h.Line)
	case h.Module != "":
		text += fmt.Sprintf(" at %s+%#x", path.Base(h.Module), h.Offset)
	}
	return text
}

// FailureText says which allocation failed and what held the memory. It is empty if none failed.
func (u *Use) FailureText() string {
	if u.Failure == nil {
		return ""
	}
	const named = 5
	then := Moment{Holders: append([]Holder{}, u.Failure.Holders...)}
	then.keep(named)
	var holders []string
	for _, holder := range then.Holders {
		holders = append(holders, holder.String())
	}
	return fmt.Sprintf("could not allocate %s on device %d, where it held %s", u.Failure.Wanted, u.Device,
		cmp.Or(strings.Join(holders, ", "), "nothing"))
}

// Explain adds any failed allocation to the words for how a process failed. It leaves empty words empty.
func Explain(failure string, uses []Use) string {
	for i := range uses {
		if failure != "" && uses[i].Failure != nil {
			return failure + ", after it " + uses[i].FailureText()
		}
	}
	return failure
}
