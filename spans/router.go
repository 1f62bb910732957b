package spans

import (
	"slices"

	"github.com/omptel/omptel/event"
)

// position is where spans go, and what they hang under there.
type position struct {
	trace  TraceID
	parent SpanID
	remote bool
	home   bool
	// These two say what encloses spans that could not go under it.
	application string
	step        uint64
}

// router finds each draft a trace that has space for it, and sends it there.
type router struct {
	options *Options
	draft   *draft
	layout  layout

	processSpace space
	spaces       spaces
	part         part
	// window takes the draft instead of the process's home or the overflow trace, if it is not nil.
	window        *window
	contents      *contents
	root          Span
	traces, spans int // that were sent
}

// route finds a trace for the whole draft, under the scope if that can be.
func (rt *router) route(n *node) position {
	d := rt.draft
	spans, bytes := len(d.spans), d.size()
	if rt.takeFromHome(n, spans, bytes) {
		return rt.under(n, n.home)
	}
	for i := range d.spans {
		if d.spans[i].Parent == 0 {
			bytes += partedBytes + len(n.Name)
		}
	}
	return rt.routeToPart(n, spans, bytes, d.spans[0].End)
}

// takeFromHome reserves space under a scope in its home trace, and for the scope itself where the
// library has not done that.
func (rt *router) takeFromHome(n *node, spans, bytes int) bool {
	if !n.routed && !n.atHome && (n.Kind == event.ParallelScope || (rt.options.StepsBySite || n.Loop != 0) && n.Outside.Span == 0) {
		bare, _ := rt.draft.scopeSize(n.Scope)
		if n.parent.home == n.home {
			n.atHome = rt.takeFromHome(n.parent, spans+1, bytes+bare)
			return n.atHome
		}
		n.atHome = true // a step, which is a root there
	}
	if !n.atHome || !n.sampled || rt.window != nil && n.Outside.Span == 0 {
		return false
	}
	left := rt.spaceIn(n.home, n)
	fits := left.take(spans, bytes)
	if fits {
		rt.setSpace(n.home, left)
	}
	return fits
}

// under routes the scope, and gives the position beneath it if that is in this trace.
func (rt *router) under(n *node, trace TraceID) position {
	at := position{trace: trace, home: true}
	if n != nil && n.home == trace && rt.routeScope(n).at.trace == trace {
		at.parent, at.remote = n.id, n.Kind == event.OutsideScope
	}
	return at
}

// routeScope makes sure that the scope's span will be sent.
func (rt *router) routeScope(n *node) *node {
	if n.routed {
		return n
	}
	bare, attributes := rt.draft.scopeSize(n.Scope)
	switch {
	case n.AtHome:
		left := rt.spaceIn(n.home, n)
		left.attributeBytes -= bare
		rt.setSpace(n.home, left)
		fallthrough
	case n.atHome || rt.takeFromHome(n, 0, 0):
		n.at = rt.under(n.parent, n.home)
	default:
		n.at = rt.routeToPart(n.parent, 1, bare+attributes+partedBytes+len(n.parent.Name), max(n.Start, n.End))
		n.paidBytes = attributes
		rt.cover(n.at.trace, n.Start, n.Start)
	}
	n.routed = true
	return n
}

// routeToPart puts spans into the overflow trace, with those of their enclosing scopes that
// have no position yet.
func (rt *router) routeToPart(n *node, spans, bytes int, now int64) position {
	scopeSpans, scopeBytes := 0, 0
	for above := n; !above.atHome && !above.routed; above = above.parent {
		bare, attributes := rt.draft.scopeSize(above.Scope)
		scopeSpans, scopeBytes = scopeSpans+1, scopeBytes+bare+attributes+partedBytes+len(above.parent.Name)
	}
	withScopes := spans+scopeSpans < rt.options.TraceSpans && bytes+scopeBytes <= partBytes
	if !withScopes {
		scopeSpans, scopeBytes = 0, 0
	}
	p := &rt.part
	if w := rt.window; w != nil && w.holds(spans+scopeSpans, bytes+scopeBytes) {
		if p = &w.part; p.end == 0 {
			rt.setSpace(p.trace, space{attributeBytes: p.space.attributeBytes})
		}
	} else {
		if rt.window = nil; !p.holds(spans+scopeSpans, bytes+scopeBytes) {
			rt.openPart(now)
		}
		if w != nil && w.continued == (TraceID{}) {
			w.continued = p.trace
		}
	}
	p.space.spans, p.space.bytes = p.space.spans-spans, p.space.bytes-bytes

	if withScopes && !n.atHome && rt.routeScope(n).at.trace == p.trace {
		return position{trace: p.trace, parent: n.id}
	}
	rt.linkHome(n, p)
	if n.Name != "" {
		p.mixed = p.mixed || (p.application != "" && p.application != n.Name)
		p.application, p.majority = n.Name, p.majority+spans
	} else {
		p.majority -= spans
	}
	return position{trace: p.trace, parent: p.root, application: n.Name, step: n.Step}
}

// linkHome has the overflow trace's root link to the nearest enclosing span that is at home.
func (rt *router) linkHome(n *node, p *part) {
	for !n.atHome {
		n = n.parent
	}
	if !n.sampled {
		return
	}
	if n.continued == (TraceID{}) && p == &rt.part {
		n.continued = p.trace
	}
	if link := (spanRef{rt.routeScope(n).at.trace, n.id}); len(p.links) < maxPartLinks && !slices.Contains(p.links, link) {
		p.links = append(p.links, link)
	}
}

// spaceIn gives what is left of this process's share of a trace that the scope is in.
func (rt *router) spaceIn(trace TraceID, n *node) space {
	switch {
	case trace == rt.layout.Process:
		return rt.processSpace
	case n.Outside.Span != 0:
		return rt.spaces.get(trace, rt.layout.outside)
	default:
		return rt.spaces.get(trace, rt.layout.home)
	}
}

func (rt *router) setSpace(trace TraceID, left space) {
	if trace == rt.layout.Process {
		rt.processSpace = left
	} else if rt.spaces.set(trace, left) {
		rt.traces++
	}
}

// homeOfPeer takes the peer to be in the same step, or under the same outside parent.
func (rt *router) homeOfPeer(peer int, n *node) (trace TraceID, sent bool) {
	switch s := &rt.layout; {
	case !rt.options.Traces(peer):
		return trace, false
	case n.Outside.Span != 0:
		return n.Outside.Trace, true
	case rt.window != nil:
		return nthTrace(rt.draft.ids.windowSeed(peer/s.groupSize), rt.window.number), rt.window.mayLink(peer)
	case peer < s.outsideRanks:
		return rt.options.Parent.Trace, true
	case peer/s.groupSize == rt.options.Rank/s.groupSize && !s.OneHome:
		return n.home, true
	default:
		trace = nthTrace(rt.draft.ids.groupSeed(peer/s.groupSize), n.StepID())
		return trace, s.ratioKeeps(trace)
	}
}

// sendAside sends a draft that is about the whole run, and so belongs in no window.
func (rt *router) sendAside(process *node) {
	rt.window = nil
	rt.sendAt(rt.route(process))
}

func (rt *router) sendAt(at position) {
	state := ""
	if rt.layout.OneHome && at.trace == rt.layout.Process {
		state = rt.options.TraceState
	}
	for i := range rt.draft.spans {
		span := &rt.draft.spans[i]
		span.Trace, span.TraceState = at.trace, state
		if span.Parent == 0 {
			span.Parent, span.RemoteParent = at.parent, at.remote
			span.addText(KeyApplicationSpan, at.application)
			span.addNumber(KeyStep, at.step)
		}
		for j := range span.Links {
			if span.Links[j].Trace == (TraceID{}) {
				span.Links[j].Trace = at.trace
			}
		}
		rt.cover(at.trace, span.Start, span.End)
		rt.emit(span)
	}
	rt.draft.rememberAllocations(at.trace)
}

// sendScope sends the span of a scope that has ended, with these further attributes.
func (rt *router) sendScope(n *node, more []Attribute) {
	at := rt.routeScope(n).at
	if n.Kind == event.StepScope {
		at.step = n.Step
	}
	span := rt.draft.scope(n.Scope, rt.draft.scopeName(n.Scope))
	span.ID, span.Attributes = n.id, append(span.Attributes, more...)
	if n.thinned && n.Kind != event.ParallelScope {
		span.add(True(KeyThinned))
	}
	span.addTrace(KeyContinued, n.continued)
	if n.Kind <= event.StepScope && !rt.layout.OneHome {
		span.addTrace(KeyNextRanks, rt.nextRanks(rt.draft.ids.groupSeed, n.StepID()))
	}
	left := rt.spaceIn(at.trace, n)
	left.attributeBytes = span.addAttributes(n.Attributes, left.attributeBytes+n.paidBytes)
	rt.setSpace(at.trace, left)
	rt.sendAt(at)
}

// sendStandIn is for a span in a step that was found, whose context the program has asked for. The library knows nothing
// of such steps, and so has named the process's trace. It has counted the span into that trace too.
func (rt *router) sendStandIn(n *node) {
	rt.draft.reset()
	span := rt.draft.addSpan(rt.draft.scopeName(n.Scope), 0, &event.Timing{Start: n.Start, End: n.End})
	span.ID, span.Links = n.id, append(span.Links, Link{Trace: n.at.trace, Span: n.id})
	span.addText(KeyRole, RoleStandIn)
	rt.sendAt(position{trace: rt.layout.Process, parent: rt.draft.ids.step(0)})
}

func (rt *router) emit(span *Span) {
	rt.spans++
	rt.options.Sink.Add(span)
}
