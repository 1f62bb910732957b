package totals

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

const (
	// Past maxEntries, new keys lose their application span and their device or peer. Sites are
	// bounded by package source, so each keeps exact totals.
	maxEntries = 1 << 16
	// Programs that number their spans' names would leave nothing to add up.
	maxNames = 256
)

// OtherNames stands for the application spans' names past a limit.
const OtherNames = "(other)"

// Shape tells the kinds of events apart.
type Shape uint8

// The shapes.
const (
	RegionShape Shape = iota
	// OperationShape is an operation outside any region.
	OperationShape
	CallShape
	PollShape
	ParallelShape
	SpanShape
	StepShape
)

// Key is what events must share to be added up.
type Key struct {
	Site *event.Site
	// Name is an MPI function's or an application span's, and Application the enclosing span's.
	Name, Application string
	// Device is a region's device, an MPI call's peer, or a parallel region's threads.
	Device int32
	// Kind is that of the region, or of the operation outside any.
	Kind               event.Kind
	Shape              Shape
	Nowait, Incomplete bool
}

// equals is ==, without the calls that the compiler's own version makes.
func (k *Key) equals(other *Key) bool {
	return k.Site == other.Site && k.Kind == other.Kind && k.Shape == other.Shape && k.Device == other.Device &&
		k.Nowait == other.Nowait && k.Incomplete == other.Incomplete && k.Name == other.Name && k.Application == other.Application
}

// Entry is the totals of one key.
type Entry struct {
	Key
	// Own sums up the events themselves, and Rows their operations.
	Own Row
	Rows
	DeviceType   string
	TypeInferred bool

	// These leave out the first event, which pays for loading and compiling.
	events, lasted, slowest int64
	listed                  bool
	// successor followed this entry last time. Programs loop, so it is tried before the map.
	successor *Entry
}

// Latest compares the event that was added last with the others of its key.
type Latest struct {
	// Duration and End include a nowait region's kernel, which outlives it.
	Duration, End int64
	// Record says that it is the first, or the slowest since.
	Record bool

	others, lasted int64
}

// Table is the event.Handler that adds up.
type Table struct {
	event.Ignore
	Latest Latest
	// Histograms is nil unless metrics are wanted.
	Histograms *Histograms

	entries []*Entry
	byKey   map[Key]*Entry
	last    *Entry
	changed []*Entry
	names   map[string]struct{}
	surplus []Rows // by region slot
}

// New returns an empty Table.
func New() *Table {
	return &Table{byKey: map[Key]*Entry{}, last: &Entry{}, names: map[string]struct{}{}}
}

// Entries lists all totals so far, in the order of first appearance.
func (t *Table) Entries() []*Entry { return t.entries }

// Changed counts the entries that may have unsent events.
func (t *Table) Changed() int { return len(t.changed) }

// Surplus sums up an operation that its region cannot hold.
func (t *Table) Surplus(r *event.Region, op *event.Operation) { pool.At(&t.surplus, r.Slot).Add(op) }

// Region adds a region up, after appending the sums of its surplus to its operations.
func (t *Table) Region(r *event.Region) {
	if r.Slot < len(t.surplus) {
		r.Operations = t.surplus[r.Slot].AppendUnsent(r.Operations)
		t.surplus[r.Slot].Reset()
	}
	t.MoveRegion(r, arrive)
}

// Call adds an MPI call up.
func (t *Table) Call(c *event.Call) { t.MoveCall(c, arrive) }

// ScopeEnd adds a step, an application span or a parallel region up.
func (t *Table) ScopeEnd(s *event.Scope) {
	if s.Kind != event.OutsideScope {
		t.MoveScope(s, arrive)
	}
}

// MoveRegion marks a region that was added as sent, or as unsent again.
func (t *Table) MoveRegion(r *event.Region, how Move) {
	var key Key // filled in place: a literal is built aside, and copying it stalls
	key.Site, key.Kind, key.Device, key.Nowait, key.Incomplete = r.Site, r.Kind, r.Device, r.Nowait, r.Incomplete
	if r.Kind == event.NoRegion && len(r.Operations) > 0 {
		key.Kind, key.Shape = r.Operations[0].Kind, OperationShape
	}
	var sum Sum
	sum.Count, sum.Busy = amountOf(&r.Timing)
	e, end := t.find(&key, r.Scope), r.End
	e.DeviceType, e.TypeInferred = r.DeviceType, r.TypeInferred
	for i := range r.Operations {
		op := &r.Operations[i]
		if row := e.book(&op.Class, op, how); t.Histograms != nil && how == arrive && !row.meters.note(op) {
			t.Histograms.addOperation(row, e, op)
		}
		end = max(end, op.End)
	}
	t.book(e, &sum, r.Start, end, how)
}

// MoveCall is MoveRegion for an MPI call.
func (t *Table) MoveCall(c *event.Call, how Move) {
	var key Key
	key.Site, key.Name, key.Shape, key.Device = c.Site, c.Function, CallShape, c.Message.Peer
	var sum Sum
	sum.Count, sum.Busy = amountOf(&c.Timing)
	if c.Polls > 0 {
		key.Shape, sum.Busy, sum.Remapped = PollShape, c.PollTime, c.Polls
	}
	e := t.find(&key, c.Scope)
	sum.Bytes, e.Own.HasBytes = max(c.Message.Bytes, 0), e.Own.HasBytes || c.Message.Bytes >= 0
	t.book(e, &sum, c.Start, c.End, how)
}

// MoveScope is MoveRegion for a scope.
func (t *Table) MoveScope(s *event.Scope, how Move) {
	key, sum := Key{Shape: StepShape}, Sum{Count: 1, Busy: s.End - s.Start}
	switch s.Kind {
	case event.ApplicationScope:
		key.Shape, key.Name = SpanShape, t.limitName(s.Name)
	case event.ParallelScope:
		key.Shape, key.Kind, key.Site, key.Device, sum.Wait = ParallelShape, event.Parallel, s.Site, s.Threads, s.Wait
	default:
	}
	t.book(t.find(&key, s.Parent), &sum, s.Start, s.End, how)
}

func (t *Table) book(e *Entry, sum *Sum, start, end int64, how Move) {
	e.Own.book(sum, how)
	if how == Send {
		if e.Own.Unsent.Count == 0 {
			e.markSent()
		}
		return
	}
	e.cover(start, end)
	if !e.listed {
		e.listed, t.changed = true, append(t.changed, e)
	}
	if how == arrive {
		e.compare(&t.Latest, end-start, end)
		if t.Histograms != nil {
			t.Histograms.addOwn(e, sum)
		}
	}
}

func (e *Entry) compare(latest *Latest, duration, end int64) {
	latest.Duration, latest.End, latest.Record = duration, end, e.events == 0 || duration > e.slowest
	latest.others, latest.lasted = e.events-1, e.lasted
	if e.events++; e.events > 1 {
		e.lasted, e.slowest = e.lasted+duration, max(e.slowest, duration)
	}
}

// Exceeds says whether the event took so many times the mean of the earlier ones but the first.
func (l *Latest) Exceeds(times int64) bool {
	return l.others > 0 && l.Duration/times > l.lasted/l.others
}

func (e *Entry) markSent() {
	e.Own.book(new(e.Own.Unsent), Send)
	for i := range e.List {
		e.List[i].book(new(e.List[i].Unsent), Send)
		e.List[i].Incomplete = false
	}
	e.End = 0
}

// SendUnsent calls send for each entry that has unsent events, and marks those as sent.
func (t *Table) SendUnsent(send func(*Entry)) {
	for _, e := range t.changed {
		if e.listed = false; e.Own.Unsent.Count > 0 {
			send(e)
			e.markSent()
		}
	}
	t.changed = t.changed[:0]
	if len(t.names) == maxNames {
		t.forgetNames()
	}
}

func (t *Table) find(key *Key, under *event.Scope) *Entry {
	key.Application = under.Name
	e := t.last.successor
	if e == nil || !e.equals(key) {
		if e = t.last; e.events > 0 && e.equals(key) {
			return e
		}
		e = t.lookUp(key)
		t.last.successor = e
	}
	t.last = e
	return e
}

func (t *Table) lookUp(key *Key) *Entry {
	if e := t.byKey[*key]; e != nil {
		return e
	}
	if key.Application = t.limitName(key.Application); len(t.byKey) >= maxEntries && t.byKey[*key] == nil {
		key.Application, key.Device = "", event.NoDevice
	}
	e := t.byKey[*key]
	if e == nil {
		e = &Entry{Key: *key}
		t.byKey[*key], t.entries = e, append(t.entries, e)
	}
	return e
}

func (t *Table) limitName(name string) string {
	if _, known := t.names[name]; !known && name != "" && name != OtherNames {
		if len(t.names) == maxNames {
			return OtherNames
		}
		t.names[name] = struct{}{}
	}
	return name
}

// forgetNames gives the names that are in use now their turn. The totals of the earlier ones,
// which are all sent, go on under OtherNames.
func (t *Table) forgetNames() {
	old := t.entries
	t.entries, t.last = nil, &Entry{}
	clear(t.byKey)
	clear(t.names)
	for _, e := range old {
		key := e.Key
		if key.Application != "" {
			key.Application = OtherNames
		}
		if key.Shape == SpanShape {
			key.Name = OtherNames
		}
		heir := t.lookUp(&key)
		heir.Own.Sent.add(&e.Own.Sent, 1)
		heir.events, heir.lasted, heir.slowest = heir.events+e.events, heir.lasted+e.lasted, max(heir.slowest, e.slowest)
		for i := range e.List {
			heir.row(&e.List[i].Class).Sent.add(&e.List[i].Sent, 1)
		}
	}
}
