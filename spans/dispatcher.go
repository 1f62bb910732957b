package spans

import (
	"cmp"
	"fmt"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/totals"
)

// dispatcher is the event.Handler that does with each event as the pacer says: it sends it, holds
// it back, or leaves it to the sums.
type dispatcher struct {
	event.Ignore
	options  Options
	draft    draft
	nodes    nodes
	router   router
	pacer    pacer
	contents contents
	folder   folder

	steps, unsampledSteps, unsampled int64
	announcedRate, announcedDisk     bool
}

// ScopeBegin implements event.Handler.
func (d *dispatcher) ScopeBegin(s *event.Scope) {
	if s.Kind != event.StepScope {
		return
	}
	n := d.nodes.of(s)
	if d.steps++; !n.sampled {
		d.unsampledSteps++
	}
	if d.pacer.begin(n.step, s.Step, s.Start); n.sampled {
		d.nodes.noteStep(n, n.step.fate == kept && !d.pacer.budget.closed)
	}
}

// Region implements event.Handler.
func (d *dispatcher) Region(r *event.Region) {
	n := d.nodes.of(r.Scope)
	died := r.Died || len(r.Operations) > 0 && r.Operations[len(r.Operations)-1].Died
	spans := len(r.Operations)
	if r.Kind != event.NoRegion {
		spans++
	}
	if v := d.judge(n, spans, died); len(r.SurplusFreed) == 0 && n.step.holds(v, spans) {
		d.holdIn(n).addRegion(n, r, v)
	} else {
		d.region(n, r, v)
		d.noteOutlier(n, v)
	}
}

// noteOutlier lists the event that was just sent, if it is slow and no step leads to it.
func (d *dispatcher) noteOutlier(n *node, v verdict) {
	if latest := &d.options.Totals.Latest; v >= sendAlone && n.sampled && (n.step == nil || d.pacer.windowed) && isOutlier(latest) {
		d.contents.noteEvent(&d.draft.spans[0], latest.Duration)
	}
}

func (d *dispatcher) region(n *node, r *event.Region, v verdict) {
	if d.takes(n, v) {
		d.options.Totals.MoveRegion(r, totals.Send)
	}
	if v >= sendAlone && n.sampled {
		d.draft.region(r, "")
		d.router.sendAt(d.router.route(n))
		if s := n.step; s != nil && r.Kind.IsRegion() && r.End-r.Start > s.longest.end-s.longest.start {
			span := &d.draft.spans[0]
			s.longest = landmark{span.Name, r.Start, r.End, spanRef{span.Trace, span.ID}}
		}
	}
	d.draft.forgetFreed(r)
}

// Surplus implements event.Handler. Package totals has summed the operation up for its region.
func (d *dispatcher) Surplus(*event.Region, *event.Operation) {}

// Call implements event.Handler.
func (d *dispatcher) Call(c *event.Call) {
	n := d.nodes.of(c.Scope)
	if v := d.judge(n, 1, c.Incomplete || c.Error != ""); n.step.holds(v, 1) {
		d.holdIn(n).addCall(n, c, v)
	} else {
		d.call(n, c, v)
		d.noteOutlier(n, v)
	}
}

func (d *dispatcher) call(n *node, c *event.Call, v verdict) {
	if !d.takes(n, v) {
		return
	}
	if d.options.Totals.MoveCall(c, totals.Send); n.sampled {
		span := d.draft.call(c)
		d.draft.linkMessages(span, c, func(peer int) (TraceID, bool) {
			trace, linked := d.router.homeOfPeer(peer, n)
			// The send began before the call ended, but perhaps in the next window.
			return trace, linked && v == send && (d.router.window == nil || c.End < d.router.window.to)
		})
		at := d.router.route(n)
		if !at.home && d.router.window == nil { // the send is unlikely to be at home either
			d.draft.unlinkMessages(span, c)
		}
		d.draft.addMessageList(span)
		d.router.sendAt(at)
	}
}

// ScopeEnd implements event.Handler.
func (d *dispatcher) ScopeEnd(s *event.Scope) {
	n := d.nodes.end(s)
	if s.Kind == event.OutsideScope {
		d.nodes.spare.Put(n)
		return
	}
	v := d.judge(n, 1, n.routed || s.Shared || s.Incomplete)
	// What is held under a scope needs its node, and so does the pacer a step's.
	if n.step.holds(v, 1) || n.step != nil && n.step.fate == undecided && (n.holds || s.Kind == event.StepScope) {
		d.holdIn(n).addScopeEnd(n, v)
	} else {
		d.scopeEnd(n, v)
	}
}

func (d *dispatcher) scopeEnd(n *node, v verdict) {
	if n.routed {
		v = send
	}
	sent := d.takes(n.parent, v)
	if sent {
		d.options.Totals.MoveScope(n.Scope, totals.Send)
	}
	if sent && n.sampled {
		if n.Kind == event.ApplicationScope && n.Outside.Span == 0 {
			n.markSteps()
		}
		d.router.sendScope(n, nil)
	}
	if n.Kind == event.StepScope && n.sampled {
		d.contents.noteStep(n, sent)
	}
	d.nodes.spare.Put(n)
}

// judge decides on the event that package totals has just added, and sets the router's window.
func (d *dispatcher) judge(under *node, spans int, always bool) (v verdict) {
	if !under.sampled {
		d.unsampled++
		return send // to nowhere, and so not to the sums
	}
	v, d.router.window = d.pacer.judge(under, &d.options.Totals.Latest, spans)
	if always {
		v = max(v, sendAlone)
	}
	if v < send && d.folder.since == 0 {
		d.folder.since = d.options.Totals.Latest.End
	}
	return v
}

// takes says whether the event stays out of the sums.
func (d *dispatcher) takes(under *node, v verdict) bool {
	if v < sendAlone {
		under.thin()
		d.announceFolding()
	}
	return v >= sendAlone
}

func (d *dispatcher) holdIn(n *node) *held {
	for above := n; above != nil && !above.holds; above = above.parent {
		above.holds = true
	}
	h := n.step.held
	h.since = cmp.Or(h.since, d.options.Totals.Latest.End)
	return h
}

// release passes on the events of a step whose fate has been decided.
func (d *dispatcher) release(s *step) {
	h := s.held
	d.router.window = nil
	for i := range h.events {
		e := &h.events[i]
		v := e.verdict
		if s.fate == kept && !d.pacer.budget.closed {
			v = send
		}
		switch r, c := h.unpack(e); {
		case r != nil:
			d.region(e.node, r, v)
		case c != nil:
			d.call(e.node, c, v)
		default:
			d.scopeEnd(e.node, v)
		}
	}
}

func (d *dispatcher) announceFolding() {
	switch budget := &d.pacer.budget; {
	case budget.closed && !d.announcedDisk:
		d.announcedDisk = true
		d.options.Notify("OMPTEL_DISK_LIMIT is nearly reached: further spans are folded into sums, and totals stay exact")
	case !budget.closed && !d.announcedRate && !budget.outliersOnly:
		d.announcedRate = true
		d.options.Notify(fmt.Sprintf("more than %.4g spans a second: the rest are folded into sums, and totals stay exact "+
			"(OMPTEL_SPAN_RATE=unlimited sends every span)", budget.rate))
	}
}
