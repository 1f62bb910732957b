package spans

import (
	"cmp"
	"strconv"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/keep"
	"github.com/omptel/omptel/pool"
)

// node is what has been decided about a scope's span. Until something that is sent hangs under
// it, it has no position and may still be folded.
type node struct {
	*event.Scope
	parent  *node
	id      SpanID
	home    TraceID
	sampled bool
	// atHome says that the span is, or will be, in its home trace.
	atHome bool

	// paid says that its span was paid for, with the first one that was sent under it.
	paid, routed bool
	at           position
	// paidBytes of its attributes were counted when it was routed.
	paidBytes int

	// step is the state of the step that it is in, if any. own is that of a step's node.
	step *step
	own  step
	// thinned says that something under it was folded, and continued where the first overflow went.
	thinned   bool
	continued TraceID
	// later is of the process or a step.
	later laterSteps
}

// step is the state of one step.
type step struct {
	keep.Step
	// longest is the offload region that took the most time, of those that were sent.
	longest landmark
}

// laterSteps has the starts of the first kept step, and of the first other one, after a scope began.
type laterSteps struct {
	kept, thinned int64
	trace         TraceID
}

// noteStep tells the process, and the earlier steps in which a span is still open.
func (ns *nodes) noteStep(step *node, whole bool) {
	for _, n := range ns.bySlot {
		switch {
		case n == nil || n == step || n.Kind > event.StepScope:
		case !whole:
			n.later.thinned = cmp.Or(n.later.thinned, step.Start)
		case n.later.kept == 0:
			n.later.kept, n.later.trace = step.Start, step.home
		}
	}
}

// markSteps is for an application span that has ended. Steps that began in it took its work with them.
func (n *node) markSteps() {
	above := n
	for above.Kind > event.StepScope {
		above = above.parent
	}
	later := &above.later
	if later.thinned != 0 && later.thinned < n.End {
		n.thinned = true
	}
	if later.kept != 0 && later.kept < n.End && later.trace != n.home {
		n.continued = cmp.Or(n.continued, later.trace)
	}
}

func (n *node) thin() {
	for ; n != nil && !n.thinned && n.Kind != event.ProcessScope; n = n.parent {
		n.thinned = true
	}
}

// nodes has one for each scope that has not ended.
type nodes struct {
	layout *layout
	ids    *ids
	bySlot []*node
	spare  pool.Of[node]
}

func (ns *nodes) of(s *event.Scope) *node {
	if s.Slot < len(ns.bySlot) && ns.bySlot[s.Slot] != nil {
		return ns.bySlot[s.Slot]
	}
	return ns.add(s)
}

func (ns *nodes) add(s *event.Scope) *node {
	n := ns.spare.Get()
	*n = node{Scope: s, home: s.Outside.Trace, sampled: s.Outside.Sampled, atHome: s.AtHome}
	n.paid = s.Kind == event.ProcessScope || s.Kind == event.OutsideScope
	if s.Parent != nil {
		n.parent = ns.of(s.Parent)
		n.step = n.parent.step
	}
	if s.Outside.Span == 0 {
		n.home, n.sampled = ns.layout.homeOfStep(s.StepID())
	}
	switch s.Kind {
	case event.ProcessScope:
		n.id, n.routed, n.at = ns.ids.step(0), true, position{trace: n.home, home: true, parent: ns.layout.parent, remote: ns.layout.parent != 0}
	case event.StepScope:
		n.id, n.step = ns.ids.step(s.StepID()), &n.own
	case event.ApplicationScope:
		n.id = ns.ids.application(s.ID)
	case event.ParallelScope:
		n.id = ns.ids.next()
	case event.OutsideScope:
		n.id, n.routed, n.at = SpanID(s.Outside.Span), true, position{trace: n.home, home: true}
	}
	*pool.At(&ns.bySlot, s.Slot) = n
	return n
}

// end takes the node of a scope that has ended out of the table.
func (ns *nodes) end(s *event.Scope) *node {
	n := ns.of(s)
	ns.bySlot[s.Slot] = nil
	return n
}

// scope drafts a scope's span, or a sum of such spans, without the application's attributes.
func (d *draft) scope(s *event.Scope, name string) *Span {
	d.reset()
	span := d.addSpan(name, 0, &s.Timing)
	span.DroppedAttributes = s.DroppedAttributes
	if s.Kind == event.ParallelScope {
		span.Name = d.names.ofKind(event.Parallel, "", s.Site, s.Count > 0)
		span.addText(KeyOperation, event.Parallel.String())
		span.addNumber(KeyThreads, uint64(max(s.Threads, 0)))
		span.addTeamWait(s)
		span.addInferred(span.addSite(s.Site))
		span.addCallers(s.Callers)
	} else {
		span.addText(KeyRole, scopeRoles[s.Kind])
	}
	span.addNumber(KeyThread, uint64(s.Thread))
	return span
}

// addAttributes adds as many of the application's as fit into so many bytes, and returns the rest of those.
func (s *Span) addAttributes(attributes []event.Attribute, bytes int) int {
	for _, set := range attributes {
		attribute := Attribute{Key: set.Key, Text: set.Text, Bits: set.Bits, Type: attributeTypes[set.Type]}
		if size := attribute.size(); size <= bytes {
			bytes -= size
			s.add(attribute)
		} else {
			s.DroppedAttributes++
		}
	}
	return bytes
}

var scopeRoles = [...]string{
	event.ProcessScope: RoleProcess, event.StepScope: RoleStep, event.ApplicationScope: RoleApplication,
}

var attributeTypes = [...]ValueType{
	event.IntAttribute: IntValue, event.DoubleAttribute: DoubleValue, event.StringAttribute: StringValue,
}

const unnamed = "unnamed span"

func (d *draft) scopeName(s *event.Scope) string {
	switch {
	case s.Kind == event.ProcessScope:
		return d.process
	case s.Kind == event.StepScope && d.options.Launched:
		return d.process + " step " + strconv.FormatUint(s.Step, 10)
	case s.Kind == event.StepScope:
		return "step " + strconv.FormatUint(s.Step, 10)
	default:
		return cmp.Or(s.Name, unnamed)
	}
}

// scopeSize is no less than the size of a scope's span, without and with its attributes so far.
func (d *draft) scopeSize(s *event.Scope) (bare, attributes int) {
	const roleAndThread, otherTraces, parallel = 64, 160, 256
	for i := range s.Attributes {
		attributes += attributeBytes + 18 + len(s.Attributes[i].Key) + len(s.Attributes[i].Text)
	}
	bare = spanBytes + roleAndThread + len(d.options.TraceState) + len(s.Name)
	if s.Kind == event.StepScope {
		bare += otherTraces
	}
	if s.Site != nil {
		bare += parallel + 2*(len(s.Site.File)+len(s.Site.Function)+len(s.Site.Module))
	}
	if s.Callers != nil {
		bare += 2*attributeBytes + len(KeyCallers) + len(s.Callers.Text)
	}
	return bare, attributes
}
