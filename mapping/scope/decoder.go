package scope

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/source"
	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/shim"
)

const maxOpenSpans = 128 // the library's own limit

// Decoder follows the scopes of one process.
type Decoder struct {
	handler       event.Handler
	process, step *event.Scope
	threads       []thread // by ring
	tasks         map[uint64]task
	tasksChecked  int64
	spare         pool.Of[event.Scope]
	slots         int
	texts         map[string]string
}

// thread is what is open on one ring.
type thread struct {
	id        int32
	task      uint64 // the deferred task that it runs, if that matters
	team      membership
	spans     []*event.Scope
	outside   *event.Scope
	innermost *event.Scope // one of the two above, or nil
}

// New returns a Decoder for a process that began to be traced at start.
func New(handler event.Handler, start int64) *Decoder {
	m := &Decoder{handler: handler, tasks: map[uint64]task{}, texts: map[string]string{}}
	m.process = m.newScope(event.ProcessScope, nil, start)
	m.process.AtHome = true
	m.step = Retain(m.process)
	return m
}

// Process returns the scope that all else is under.
func (m *Decoder) Process() *event.Scope { return m.process }

// ThreadID returns the id of the thread that has the ring.
func (m *Decoder) ThreadID(ring int) int32 { return m.thread(ring).id }

func (m *Decoder) thread(ring int) *thread { return pool.At(&m.threads, ring) }

// CloseThread ends, as incomplete, what is still open on a ring, and gives it to the next thread.
func (m *Decoder) CloseThread(ring int, next int32, now int64, died bool) {
	t := m.thread(ring)
	m.abandonSpans(t, 0, now, died)
	m.setOutside(t, nil)
	t.id, t.task, t.team, t.innermost = next, 0, membership{}, nil
}

// Finish ends the process and its last step.
func (m *Decoder) Finish(how event.Timing) {
	m.dropTasks(math.MaxInt64)
	end(m.process, how)
	end(m.step, how)
	m.Release(m.step)
}

// newScope returns a scope with one reference.
func (m *Decoder) newScope(kind event.ScopeKind, parent *event.Scope, start int64) *event.Scope {
	s := m.spare.Get()
	if s.Slot == 0 {
		m.slots++
		s.Slot = m.slots
	}
	*s = event.Scope{Timing: event.Timing{Start: start}, Kind: kind, Slot: s.Slot, Attributes: s.Attributes[:0], References: 1}
	if parent != nil {
		s.Parent, s.Outside = Retain(parent), parent.Outside
	}
	return s
}

// Retain keeps a scope from being handed over until the matching Release.
func Retain(s *event.Scope) *event.Scope {
	s.References++
	return s
}

func end(s *event.Scope, how event.Timing) {
	s.End, s.Incomplete, s.Died = max(how.End, s.Start), how.Incomplete, how.Died
}

// Release hands the scope over once it has ended and so has everything under it.
func (m *Decoder) Release(s *event.Scope) {
	for ; s != nil; s = s.Parent {
		if s.References--; s.References > 0 {
			return
		}
		m.handler.ScopeEnd(s)
		m.spare.Put(s)
	}
}

// Current gives the scope that a ring's work is under now. A span that began in an earlier step
// is in that step's trace, and so is passed over. The library decides alike.
func (m *Decoder) Current(ring int) *event.Scope {
	t := m.thread(ring)
	s := t.innermost
	// A thread's own outside parent counts for more than its team's.
	if team := t.team.region; t.team.open() && (s == nil || s.Start < team.Start && (s.Outside.Span == 0 || s.Outside == team.Outside) || s == team.Parent) {
		s = team
	}
	if s != nil && (s.StepID() == m.step.StepID() || s.Outside.Span != 0) {
		return s
	}
	return m.step
}

// Consume takes the records from shim.RecordSpan to shim.RecordAttribute.
func (m *Decoder) Consume(e *shim.Entry) {
	t, record := m.thread(e.Ring), shim.PayloadOf[shim.Scope](&e.Record)
	switch {
	case e.Kind == shim.RecordSpan && e.Flags&shim.FlagBegin != 0:
		m.beginSpan(t, e)
	case e.Kind == shim.RecordSpan:
		m.endSpan(t, e)
	case e.Kind == shim.RecordParent:
		m.setOutside(t, m.outsideScope(e))
		t.innermost = t.scope(record.Enclosing)
	case e.Kind == shim.RecordShare:
		m.scopeOrStep(t, record.ID).Shared = true
	case e.Kind == shim.RecordAttribute:
		m.setAttribute(t, e)
	}
}

// LastStep returns the number of the step that has begun last, or 0.
func (m *Decoder) LastStep() uint64 { return m.step.Step }

// BeginStep ends the current step and begins one like this, unless that has begun already.
func (m *Decoder) BeginStep(ring int, like *event.Scope) {
	previous := m.step
	if like.Step <= previous.Step {
		return
	}
	step := m.newScope(event.StepScope, m.process, like.Start)
	step.Step, step.Repeats, step.AtHome, step.Forecast = like.Step, like.Repeats, like.AtHome, like.Forecast
	step.Loop, step.Thread, m.step = like.Loop, m.ThreadID(ring), step
	end(previous, event.Timing{End: like.Start})
	m.handler.ScopeBegin(step)
	m.Release(previous)
}

// EndStep ends the current step, so that what follows is under the process again.
func (m *Decoder) EndStep(now int64) {
	step := m.step
	m.step = Retain(m.process)
	end(step, event.Timing{End: now})
	m.Release(step)
}

func (m *Decoder) beginSpan(t *thread, e *shim.Entry) {
	record := shim.PayloadOf[shim.Scope](&e.Record)
	if len(t.spans) == maxOpenSpans {
		m.abandonSpans(t, 0, e.Nanos, false)
	}
	// Another thread's record of this span's step may be still to come.
	m.BeginStep(e.Ring, &event.Scope{Timing: event.Timing{Start: e.Nanos}, Step: record.Step, AtHome: e.Flags&shim.FlagHome != 0})
	parent := m.scopeOrStep(t, record.Enclosing)
	// The library knows only of omptel_step's steps, and so passes over no span of an earlier one.
	if parent.StepID() != m.step.StepID() && parent.Outside.Span == 0 && record.Step == 0 {
		parent = m.step
	}
	s := m.newScope(event.ApplicationScope, parent, e.Nanos)
	s.ID, s.Step, s.Thread, s.AtHome = record.ID, cmp.Or(record.Step, m.step.Step), t.id, e.Flags&shim.FlagHome != 0
	s.Name, s.Repeats, s.Loop = m.intern(e.Text, source.MaxName), e.Repeats, m.step.Loop
	t.spans, t.innermost = append(t.spans, s), s
	m.handler.ScopeBegin(s)
}

func (m *Decoder) endSpan(t *thread, e *shim.Entry) {
	record := shim.PayloadOf[shim.Scope](&e.Record)
	for depth := len(t.spans) - 1; depth >= 0; depth-- {
		if s := t.spans[depth]; s.ID == record.ID {
			m.abandonSpans(t, depth+1, e.Nanos, false)
			t.spans = t.spans[:depth]
			end(s, event.Timing{End: e.Nanos})
			m.Release(s)
			break
		}
	}
	t.innermost = t.scope(record.Enclosing)
}

// abandonSpans closes, as incomplete, the thread's spans from this depth on.
func (m *Decoder) abandonSpans(t *thread, depth int, now int64, died bool) {
	for last := len(t.spans) - 1; last >= depth; last-- {
		s := t.spans[last]
		t.spans, t.innermost = t.spans[:last], nil
		end(s, event.Timing{End: now, Incomplete: true, Died: died})
		m.Release(s)
	}
}

func (m *Decoder) outsideScope(e *shim.Entry) *event.Scope {
	record := shim.PayloadOf[shim.Scope](&e.Record)
	if record.ID == 0 || record.Span == 0 || record.TraceHigh|record.TraceLow == 0 {
		return nil
	}
	s := m.newScope(event.OutsideScope, nil, e.Nanos)
	s.ID, s.AtHome, s.Outside = record.ID, true, event.Outside{Span: record.Span, Sampled: e.Code != 0}
	binary.BigEndian.PutUint64(s.Outside.Trace[:8], record.TraceHigh)
	binary.BigEndian.PutUint64(s.Outside.Trace[8:], record.TraceLow)
	return s
}

func (m *Decoder) setOutside(t *thread, s *event.Scope) {
	m.Release(t.outside)
	t.outside = s
}

// scope finds one of the thread's open scopes, or returns nil.
func (t *thread) scope(id uint64) *event.Scope {
	if t.outside != nil && t.outside.ID == id {
		return t.outside
	}
	for depth := len(t.spans) - 1; depth >= 0; depth-- {
		if t.spans[depth].ID == id {
			return t.spans[depth]
		}
	}
	return nil
}

func (m *Decoder) scopeOrStep(t *thread, id uint64) *event.Scope {
	if s := t.scope(id); s != nil {
		return s
	}
	return m.step
}
