package mapping

import (
	"math"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

// A step's records wait in the ring for at most this long, to learn whether it or the next is slow.
const maxStepWait = int64(3 * time.Second)

// Keeper says which events will only be added to sums, so that they need not be decoded one by one.
type Keeper interface {
	// IsBusy says that not every event is kept.
	IsBusy() bool
	// QuietUntil returns the time before which nothing usual is kept, unless a step begins.
	QuietUntil(now int64) int64
	// QuietSteps says how many of the steps ahead are not kept. The first has this number.
	QuietSteps(first uint64, ahead []event.Forecast) int
}

// Feed brings a reader's records to a Mapper. It looks ahead for steps, and has the reader add up
// the passes of a loop that nobody needs to see one by one.
type Feed struct {
	mapper  *Mapper
	reader  *shim.Reader
	keeper  Keeper
	consume func(*shim.Entry)
	loops   [shim.MaxRings]loop
}

// NewFeed makes itself the reader's Folder.
func NewFeed(reader *shim.Reader, mapper *Mapper, keeper Keeper) *Feed {
	f := &Feed{mapper: mapper, reader: reader, keeper: keeper}
	f.consume = func(e *shim.Entry) {
		if mapper.Consume(e); mapper.steps.revised {
			reader.Interrupt()
		}
	}
	reader.Folder = f
	return f
}

// isWorthWaiting says whether the step that begins at the mark should stay in the ring until more is known of it.
func (f *Feed) isWorthWaiting(step shim.Mark) bool {
	isFlushed := step.Time < f.reader.LastFlush()
	return !isFlushed && !f.mapper.steps.areUntraced() && f.keeper.IsBusy() && f.reader.Now()-step.Nanos <= maxStepWait
}

// Drain decodes what has been written, and returns the time up to which it did. Unless the run is over,
// the last two steps may have to wait for a later call.
func (f *Feed) Drain(over bool) (until int64) {
	r, s := f.reader, &f.mapper.steps
	r.Look()
	for mayWait := !over; ; {
		var marks []shim.Mark
		if s.ahead.areSkipped = s.areTiny(); s.known || s.foundLoop() != nil && !s.ahead.areSkipped {
			marks = r.Scout(s.beginsStep)
		}
		more := len(marks) == shim.MaxMarks
		s.ahead.set(marks, r.Now(), over && !more)
		wait := marks[max(len(marks)-2, 0):]
		for !more && len(wait) > 0 && (!mayWait || !f.isWorthWaiting(wait[0])) {
			wait = wait[1:]
		}
		before := shim.Mark{Time: math.MaxUint64, Nanos: r.Now()}
		if len(wait) > 0 {
			before = wait[0]
		}
		r.DrainBefore(before.Time, f.consume)
		f.mapper.closeBatch()
		switch {
		case s.revised:
			s.revised = false
			r.Restudy()
		case more && before.Time > marks[0].Time:
		case more: // damaged times, which let the look ahead get no further
			r.DrainBefore(before.Time+1, f.consume)
		case len(wait) > 0 && r.IsCrowded():
			mayWait = false
		default:
			return before.Nanos
		}
	}
}
