package shim

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"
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
	header     *Header
	records    []Record
	pid        int
	start      uint64
	startNanos int64
	clock      clock
	cursors    []*cursor
	ready      []*cursor // by the time of their next record
	damaged    int64
	fullest    uint64
	wakes      uint32
	latest     uint64 // no record that is visible to this Drain can be later
	pulse      struct {
		sync.Mutex
		count uint32
	}
}

// cursor is the reader's own, true position in a ring.
type cursor struct {
	ring       *Ring
	records    *[RingRecords]Record
	tail, head uint64
	published  uint64
	next       Entry
}

// A writer that waits for space learns of it this often.
const publishEvery = 2048

// NewReader reads the shared memory of a program that has not written any record yet.
func NewReader(memory []byte) (*Reader, error) {
	if len(memory) < HeaderBytes+RingBytes {
		return nil, errors.New("the shared memory is too small")
	}
	header := (*Header)(unsafe.Pointer(&memory[0]))
	if header.Version != LayoutVersion {
		return nil, fmt.Errorf("the library writes layout %d and this program reads layout %d", header.Version, LayoutVersion)
	}
	rings := min((len(memory)-HeaderBytes)/RingBytes, MaxRings)
	clock := newClock(header.UsesTSC != 0)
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

// Start is the wall time at which the library started.
func (r *Reader) Start() int64 { return r.startNanos }

// Now is the wall time at which the last Drain began.
func (r *Reader) Now() int64 { return r.clock.anchorNanos }

// Nanos converts a recent reading of the records' clock to wall time.
func (r *Reader) Nanos(ticks uint64) int64 { return r.clock.nanos(ticks) }

// Damaged counts the records and tallies that were found overwritten.
func (r *Reader) Damaged() int64 { return r.damaged }

// Fullest is the most records that the last Drain found in one ring.
func (r *Reader) Fullest() uint64 { return r.fullest }

// Drain hands over, oldest first, every record that was written before the call.
//
// It reads the clock and then the heads. A record is published before anything that depends on
// it reads the clock, so an alloc always comes before another thread's use of the buffer.
func (r *Reader) Drain(consume func(*Entry)) {
	r.wakes = r.header.Wake.Load()
	horizon := r.clock.anchor()
	r.addCursors()
	r.ready = r.ready[:0]
	r.fullest = 0
	for _, c := range r.cursors {
		c.findHead()
		r.fullest = max(r.fullest, c.head-c.tail)
	}
	now, _ := r.clock.read()
	r.latest = now + clockSkew
	for _, c := range r.cursors {
		if r.peek(c, horizon) {
			r.ready = append(r.ready, nil)
			copy(r.ready[1:], r.ready)
			r.reinsert(c)
		}
	}
	for len(r.ready) > 0 {
		c, until := r.ready[0], horizon
		if len(r.ready) > 1 {
			until = r.ready[1].next.Time
		}
		if r.deliverRun(c, until, horizon, consume) {
			r.reinsert(c)
		} else {
			r.ready = r.ready[:copy(r.ready, r.ready[1:])]
		}
	}
	for _, c := range r.cursors {
		c.ring.Tail.Store(c.tail)
	}
}

func (r *Reader) addCursors() {
	used := min(int(r.header.RingsUsed.Load()), len(r.records)/RingRecords)
	// The count may have been zeroed, so a next ring with a head counts as used too.
	for i := len(r.cursors); i < used || (i < len(r.records)/RingRecords && r.header.Rings[i].Head.Load() != 0); i++ {
		r.cursors = append(r.cursors, &cursor{
			ring:    &r.header.Rings[i],
			records: (*[RingRecords]Record)(r.records[i*RingRecords:]),
			next:    Entry{Ring: i},
		})
	}
}

// reinsert puts c, which stands for the first of r.ready, in order by time.
func (r *Reader) reinsert(c *cursor) {
	i := 0
	for ; i+1 < len(r.ready) && r.ready[i+1].next.Time <= c.next.Time; i++ {
		r.ready[i] = r.ready[i+1]
	}
	r.ready[i] = c
}

// findHead loads the writer's position, and with it (by acquire) the records before that.
// Where the position is impossible, the seals tell how far the records go.
func (c *cursor) findHead() {
	if c.head = c.ring.Head.Load(); c.head-c.tail <= RingRecords {
		return
	}
	c.head = c.tail
	for c.head-c.tail < RingRecords && c.records[c.head%RingRecords].sound(c.head) {
		c.head++
	}
}

func (record *Record) sound(position uint64) bool {
	return record.Seal == Seal(position) && record.Kind-1 < RecordKinds-1
}

// peek copies the cursor's next sound record to c.next, and says whether it is due.
func (r *Reader) peek(c *cursor, horizon uint64) bool {
	for ; c.tail != c.head; c.tail++ {
		record := &c.next.Record
		*record = c.records[c.tail%RingRecords]
		switch {
		case !record.sound(c.tail) || record.Time > r.latest:
			r.damaged++
			c.next.Text = c.next.Text[:0]
		case record.Kind != RecordText:
			return record.Time <= horizon
		case len(c.next.Text) < MaxText:
			c.next.Text = append(c.next.Text, record.Payload[:min(uint32(record.Code), PayloadBytes)]...)
		}
	}
	return false
}

func (record *Record) ends(begin *Record) bool {
	const endpoints = FlagBegin | FlagEnd
	return (begin.Kind == RecordData || begin.Kind == RecordSubmit) && begin.Flags&endpoints == FlagBegin &&
		record.Kind == begin.Kind && record.Flags&endpoints == FlagEnd && record.Code == begin.Code &&
		PayloadOf[Operation](record).ID == PayloadOf[Operation](begin).ID
}

func (r *Reader) wallTime(ticks uint64, notBefore int64) int64 {
	return max(notBefore, r.startNanos, r.clock.nanos(max(ticks, r.start)))
}

// deliverRun hands over c.next and the records after it up to a time, and says whether another is due.
func (r *Reader) deliverRun(c *cursor, until, horizon uint64, consume func(*Entry)) bool {
	for next, time := &c.next, c.next.Time; time <= until; {
		next.Nanos = r.wallTime(time, next.Nanos)
		if end := &c.records[(c.tail+1)%RingRecords]; end.ends(&c.records[c.tail%RingRecords]) &&
			c.tail+1 != c.head && end.Seal == Seal(c.tail+1) && end.Time <= min(until, horizon) {
			c.tail++
			next.End, next.EndNanos = end, r.wallTime(end.Time, next.Nanos)
			consume(next)
			next.End, next.Nanos = nil, next.EndNanos
		} else {
			consume(next)
		}
		next.Text = next.Text[:0]
		if c.tail++; c.tail-c.published >= publishEvery {
			c.published = c.tail
			c.ring.Tail.Store(c.tail)
		}
		// The usual record is judged where it lies, since reading its copy back would stall. The
		// program could change it in between, but no decoder trusts what a record holds.
		record := &c.records[c.tail%RingRecords]
		if time = record.Time; c.tail != c.head && record.sound(c.tail) && record.Kind != RecordText && time <= horizon {
			next.Record = *record
		} else if r.peek(c, horizon) {
			time = next.Time
		} else {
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
