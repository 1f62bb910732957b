package shim

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Entry is a record as the reader hands it over. It is valid only during that call.
type Entry struct {
	Record
	// Nanos is the wall time. It never steps back within a ring.
	Nanos int64
	// Ring is below MaxRings. A ring serves one thread at a time.
	Ring int
	// Text is whatever bytes the program gave.
	Text []byte
	// Repeats is the event.Timing.Repeats of whatever the record begins or ends.
	Repeats int64
	// End is set if the record begins an operation and the very next one ends it, at EndNanos. That
	// one is not handed over by itself, which spares the decoders most of their pairing.
	End      *Record
	EndNanos int64
}

// Reader merges the rings of one process by time. It trusts nothing in them: the program can
// write anywhere in that memory. Only Wake may be called beside its other methods.
type Reader struct {
	// Folder may be nil. Then every pass of a loop is handed over by itself.
	Folder Folder
	// OnSum, if set, is called before the records that stand for several passes of a loop.
	OnSum func(Sum)

	header     *Header
	records    []Record
	pid        int
	start      uint64
	startNanos int64
	clock      clock
	streams    []*stream
	ready      []*stream // by the time of their next record
	damaged    int64
	wakes      uint32
	// horizon is the time of the last Look, and until that of the last record that DrainBefore may hand over.
	horizon, until uint64
	// busiest is the most records that came to one ring since the Look before.
	busiest uint64

	// sum is the one whose records are being handed over, if any.
	sum         Sum
	words       []uint64
	lengths     []int64
	marks       []Mark
	scoutPasses []Record
	lastFlush   uint64

	pulse struct {
		sync.Mutex
		count uint32
	}
}

// stream is the records of one ring on their way out.
type stream struct {
	cursor
	folding
	next Entry
	end  Record
	// lastTime is that of the last timed record that was handed over.
	lastTime  uint64
	published uint64
}

// A writer that waits for space learns of it this often.
const publishEvery = 2048

// NewReader reads the shared memory of a program that has not written any record yet.
func NewReader(memory []byte) (*Reader, error) { return NewReaderOn(memory, Monotonic, wallClock()) }

// NewReaderOn takes the clocks from its caller, so that a test can make time pass.
func NewReaderOn(memory []byte, monotonic func() int64, wall func() time.Time) (*Reader, error) {
	if len(memory) < HeaderBytes+RingBytes {
		return nil, errors.New("the shared memory is too small")
	}
	header := (*Header)(unsafe.Pointer(&memory[0]))
	if header.Version != LayoutVersion {
		return nil, fmt.Errorf("the library writes layout %d and this program reads layout %d", header.Version, LayoutVersion)
	}
	rings := min((len(memory)-HeaderBytes)/RingBytes, MaxRings)
	clock := newClock(header.UsesTSC != 0, monotonic, wall)
	return &Reader{
		header:     header,
		records:    unsafe.Slice((*Record)(unsafe.Pointer(&memory[HeaderBytes])), rings*RingRecords),
		pid:        int(header.PID),
		start:      header.StartTime,
		clock:      clock,
		startNanos: int64(header.StartMonotonic) + clock.wallOffset,
	}, nil
}

// PID is the traced process's id.
func (r *Reader) PID() int { return r.pid }

// ForkedFrom gives the traced process that forked this one, and its run id, or else 0. It is for the
// start, before the program can have written over the memory.
func (r *Reader) ForkedFrom() (pid int, runID string) {
	return int(r.header.ForkedFrom), unix.ByteSliceToString(r.header.ParentsRunID[:])
}

// Start is the wall time at which the library started.
func (r *Reader) Start() int64 { return r.startNanos }

// Now is the wall time at which the last Look began.
func (r *Reader) Now() int64 { return r.clock.anchorNanos }

// Nanos converts a recent reading of the records' clock to wall time.
func (r *Reader) Nanos(ticks uint64) int64 { return r.clock.nanos(ticks) }

// FromMonotonic converts a recent reading of CLOCK_MONOTONIC to wall time.
func (r *Reader) FromMonotonic(nanos int64) int64 { return nanos + r.clock.wallOffset }

// Damaged counts the records and tallies that were found overwritten.
func (r *Reader) Damaged() int64 { return r.damaged }

// Busiest is the most records that one ring got between the last two Looks.
func (r *Reader) Busiest() uint64 { return r.busiest }

// IsCrowded says that so many records are left in a ring that its writer would soon have to wait.
func (r *Reader) IsCrowded() bool {
	return slices.ContainsFunc(r.streams, func(s *stream) bool { return s.head-s.tail > RingRecords/2 })
}

// Look finds the records that have been written so far.
//
// It reads the clock and then the heads. A record is published before anything that depends on
// it reads the clock, so an alloc always comes before another thread's use of the buffer.
func (r *Reader) Look() {
	r.wakes = r.header.Wake.Load()
	r.horizon = r.clock.anchor()
	r.addStreams()
	r.busiest = 0
	for _, s := range r.streams {
		before := s.head
		if s.findHead(); s.inLoop() {
			s.findTimes() // once, for the look ahead too
		}
		r.busiest = max(r.busiest, s.head-min(before, s.head))
	}
}

// DrainBefore hands over, oldest first, the records that the last Look found, up to a time on their own clock.
func (r *Reader) DrainBefore(time uint64, consume func(*Entry)) {
	r.until, r.ready = min(r.horizon, time-1), r.ready[:0]
	for _, s := range r.streams {
		if r.peek(s) {
			r.ready = slices.Insert(r.ready, 0, s)
			r.reinsert(s)
		}
	}
	for len(r.ready) > 0 && r.ready[0].next.Time <= r.until {
		s, until := r.ready[0], r.until
		if len(r.ready) > 1 {
			until = min(until, r.ready[1].next.Time)
		}
		if r.deliverRun(s, until, consume) {
			r.reinsert(s)
		} else {
			r.ready = slices.Delete(r.ready, 0, 1)
		}
	}
	for _, s := range r.streams {
		s.ring.Tail.Store(s.tail)
	}
}

// Interrupt makes the DrainBefore that is under way stop after the record that it is handing over.
func (r *Reader) Interrupt() { r.until = 0 }

func (r *Reader) addStreams() {
	used := min(int(r.header.RingsUsed.Load()), len(r.records)/RingRecords)
	// The count may have been zeroed, so a next ring with a head counts as used too.
	for i := len(r.streams); i < used || (i < len(r.records)/RingRecords && r.header.Rings[i].Head.Load() != 0); i++ {
		r.streams = append(r.streams, &stream{next: Entry{Ring: i}, cursor: cursor{
			ring: &r.header.Rings[i], records: (*[RingRecords]Record)(r.records[i*RingRecords:]),
			damaged: &r.damaged, passes: new([]Record),
		}})
	}
}

// reinsert puts s, which stands for the first of r.ready, in order by time.
func (r *Reader) reinsert(s *stream) {
	i := 0
	for ; i+1 < len(r.ready) && r.ready[i+1].next.Time <= s.next.Time; i++ {
		r.ready[i] = r.ready[i+1]
	}
	r.ready[i] = s
}

// peek copies the stream's next record to s.next, and says whether it is due.
func (r *Reader) peek(s *stream) bool {
	for next, damaged := &s.next, r.damaged; s.readNext(&next.Record); s.advance() {
		if next.Time > r.horizon && r.isImpossible(next.Time) {
			r.damaged++
			continue
		}
		if r.damaged != damaged { // the text may have been another record's
			next.Text, damaged = next.Text[:0], r.damaged
		}
		if !next.takeText() {
			return next.Time <= r.until
		}
	}
	return false
}

func (r *Reader) isImpossible(time uint64) bool {
	now, _ := r.clock.read()
	return time > now+clockSkew
}

// takeText keeps a RecordText for the next other record, and says whether the entry was one.
func (e *Entry) takeText() bool {
	if e.Kind == RecordText && len(e.Text) < MaxText {
		e.Text = append(e.Text, e.Payload[:min(uint32(e.Code), PayloadBytes)]...)
	}
	return e.Kind == RecordText
}

func (record *Record) beginsOperation() bool {
	return (record.Kind == RecordData || record.Kind == RecordSubmit) && record.Flags&(FlagBegin|FlagEnd) == FlagBegin
}

func (record *Record) ends(begin *Record) bool {
	return record.Kind == begin.Kind && record.Flags&(FlagBegin|FlagEnd) == FlagEnd && record.Code == begin.Code &&
		PayloadOf[Operation](record).ID == PayloadOf[Operation](begin).ID
}

func (r *Reader) wallTime(ticks uint64, notBefore int64) int64 {
	return max(notBefore, r.startNanos, r.clock.nanos(max(ticks, r.start)))
}

// deliverRun hands over s.next and the records after it up to a time, and says whether another is due.
func (r *Reader) deliverRun(s *stream, until uint64, consume func(*Entry)) bool {
	for next := &s.next; next.Time <= until; {
		next.Nanos, s.lastTime = r.wallTime(next.Time, next.Nanos), max(s.lastTime, next.Time)
		if s.advance(); next.beginsOperation() && s.readNext(&s.end) && s.end.ends(&next.Record) && s.end.Time <= until {
			s.advance()
			next.End, next.EndNanos = &s.end, r.wallTime(s.end.Time, next.Nanos)
		}
		if consume(next); next.End != nil {
			next.End, next.Nanos, s.lastTime = nil, next.EndNanos, max(s.lastTime, s.end.Time)
		}
		next.Text = next.Text[:0]
		if l := &s.loop; r.Folder != nil && s.inLoop() && (l.index == s.Cut || s.studied != l.first) && r.until != 0 {
			r.fold(s, consume)
		}
		if s.tail-s.published >= publishEvery {
			s.published = s.tail
			s.ring.Tail.Store(s.tail)
		}
		if !r.peek(s) {
			return false
		}
	}
	return true
}

// Unrecorded returns what the library could only count. It is for the end of the run.
func (r *Reader) Unrecorded() [Tallies]Tally {
	tallies := r.header.Tallies
	for i, tally := range tallies {
		if tally.Check != tally.Count*TallyCountFactor+tally.Bytes*TallyBytesFactor {
			tallies[i] = Tally{}
			r.damaged++
		}
	}
	return tallies
}
