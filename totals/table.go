package totals

import "github.com/omptel/omptel/event"

const (
	// Past maxEntries, new keys lose their callers, their application span and their device or peer. Sites are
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
	Site    *event.Site
	Callers *event.Callers
	// Name is an MPI function's or an application span's, and Application the enclosing span's.
	Name, Application string
	// Device is a region's, Peer an MPI call's, and Threads a parallel region's.
	Device, Peer, Threads int32
	// Kind is that of the region, or of the operation outside any.
	Kind                       event.Kind
	Shape                      Shape
	Nowait, Incomplete, Failed bool
	// Listening and Continued are an MPI call's.
	Listening, Continued bool
}

// Sum is what some events amount to. Times are nanoseconds.
type Sum struct {
	Count, Busy, Bytes int64
	// Polls counts the polls of MPI calls, and Wait is the time of parallel regions' threads spent waiting.
	Polls, Wait    int64
	WaitIsEstimate bool
}

// Entry is the totals of one key.
type Entry struct {
	Key
	// Count and Busy are those of all its events.
	Count, Busy int64
	// Unsent sums up the events that no span stands for yet, which ran from Start to End. Operations has theirs.
	Unsent     Sum
	Start, End int64
	Operations event.Sums

	DeviceType             string
	TypeInferred, HasBytes bool

	// These leave out the first event, which pays for loading and compiling.
	laterCount, laterLength int64
	// meters are the entry's own, and then one for each class of Operations.
	meters []meters
	// successor followed this entry last time. It is tried before the map, which matters for
	// programs whose loops are too irregular to be added up before they are decoded.
	successor *Entry
}

// Usual returns the mean length of the entry's events, or 0 if it has had too few.
func (e *Entry) Usual() int64 {
	if e.laterCount == 0 {
		return 0
	}
	return max(e.laterLength/e.laterCount, 1)
}

// Table adds up every event, whether or not it is sent as a span of its own.
type Table struct {
	// Histograms is nil unless metrics are wanted.
	Histograms *Histograms

	entries []*Entry
	byKey   map[Key]*Entry
	last    *Entry
	unsent  []*Entry
	names   map[string]struct{}
}

// New returns an empty Table.
func New() *Table {
	return &Table{byKey: map[Key]*Entry{}, last: &Entry{}, names: map[string]struct{}{}}
}

// Entries lists all totals so far, in the order of first appearance.
func (t *Table) Entries() []*Entry { return t.entries }

// Unsent counts the entries that have unsent events.
func (t *Table) Unsent() int { return len(t.unsent) }

// OfRegion returns the entry for AddRegion.
func (t *Table) OfRegion(r *event.Region) *Entry {
	var key Key // field by field, since a literal is built aside and then copied
	key.Site, key.Callers, key.Kind, key.Device, key.Nowait, key.Incomplete = r.Site, r.Callers, r.Kind, r.Device, r.Nowait, r.Incomplete
	if r.Kind == event.NoRegion && len(r.Operations) > 0 {
		key.Kind, key.Shape = r.Operations[0].Kind, OperationShape
	}
	return t.find(&key, r.Scope)
}

// OfCall returns the entry for AddCall.
func (t *Table) OfCall(c *event.Call) *Entry {
	var key Key
	key.Site, key.Callers, key.Name, key.Shape, key.Peer, key.Failed = c.Site, c.Callers, c.Function, CallShape, c.Message.Peer, c.Error != ""
	key.Listening, key.Continued = c.Listening, c.Continued
	if c.Polls > 0 {
		key.Shape = PollShape
	}
	return t.find(&key, c.Scope)
}

// OfScope returns the entry for AddScope.
func (t *Table) OfScope(s *event.Scope) *Entry {
	key := Key{Shape: StepShape}
	switch s.Kind {
	case event.ApplicationScope:
		key.Shape, key.Name = SpanShape, t.limitName(s.Name)
	case event.ParallelScope:
		key.Shape, key.Kind, key.Site, key.Threads = ParallelShape, event.Parallel, s.Site, s.Threads
		key.Callers = s.Callers
	default:
	}
	return t.find(&key, s.Parent)
}

// AddRegion adds a region and its operations up. Folded says that it has no span of its own.
func (t *Table) AddRegion(e *Entry, r *event.Region, folded bool) {
	e.DeviceType, e.TypeInferred = r.DeviceType, r.TypeInferred
	for i := 0; i < len(r.Operations) && (folded || t.Histograms != nil); i++ {
		op := &r.Operations[i]
		class := e.Operations.Find(&op.Class)
		if folded {
			e.Operations.AddTo(class, op)
		}
		if t.Histograms != nil {
			t.Histograms.addOperation(e, class, op)
		}
	}
	var sum Sum
	sum.Count, sum.Busy = r.Amount()
	t.add(e, &sum, &r.Timing, r.LastEnd(), folded)
}

// AddCall is AddRegion for an MPI call.
func (t *Table) AddCall(e *Entry, c *event.Call, folded bool) {
	sum := Sum{Bytes: max(c.Message.Bytes, 0) * c.Times(), Polls: c.Polls}
	sum.Count, sum.Busy = c.Amount()
	if c.Count == 0 {
		sum.Busy = c.OwnTime()
	}
	e.HasBytes = e.HasBytes || c.Message.Bytes >= 0
	t.add(e, &sum, &c.Timing, c.End, folded)
}

// AddScope is AddRegion for a step, an application span or a parallel region.
func (t *Table) AddScope(e *Entry, s *event.Scope, folded bool) {
	t.add(e, &Sum{Count: s.Times(), Busy: s.End - s.Start, Wait: s.Wait, WaitIsEstimate: s.WaitIsEstimate}, &s.Timing, s.End, folded)
}

func (t *Table) add(e *Entry, sum *Sum, timing *event.Timing, end int64, folded bool) {
	if e.Count > 0 {
		e.laterCount, e.laterLength = e.laterCount+timing.Times(), e.laterLength+end-timing.Start
	}
	if e.Count, e.Busy = e.Count+sum.Count, e.Busy+sum.Busy; t.Histograms != nil {
		t.Histograms.addOwn(e, sum, timing)
	}
	if !folded {
		return
	}
	u := &e.Unsent
	if u.Count == 0 {
		e.Start, e.End, t.unsent = timing.Start, end, append(t.unsent, e)
	}
	e.Start, e.End = min(e.Start, timing.Start), max(e.End, end)
	u.Count, u.Busy, u.Bytes, u.Polls, u.Wait = u.Count+sum.Count, u.Busy+sum.Busy, u.Bytes+sum.Bytes, u.Polls+sum.Polls, u.Wait+sum.Wait
	u.WaitIsEstimate = u.WaitIsEstimate || sum.WaitIsEstimate
}

// TakeUnsent calls send for each entry that has unsent events. Send must move the entry's Operations out.
func (t *Table) TakeUnsent(send func(*Entry)) {
	for _, e := range t.unsent {
		send(e)
		e.Unsent = Sum{}
	}
	if t.unsent = t.unsent[:0]; len(t.names) == maxNames {
		t.forgetNames()
	}
}

func (t *Table) find(key *Key, under *event.Scope) *Entry {
	key.Application = under.Name
	e := t.last.successor
	if e == nil || e.Key != *key {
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
		key.Application, key.Device, key.Peer, key.Threads = "", event.NoDevice, -1, 0
		if key.Callers != nil {
			key.Callers = event.UnknownCallers
		}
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
		heir.Count, heir.Busy = heir.Count+e.Count, heir.Busy+e.Busy
		heir.laterCount, heir.laterLength = heir.laterCount+e.laterCount, heir.laterLength+e.laterLength
	}
}
