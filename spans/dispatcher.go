package spans

import (
	"fmt"
	"math"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/keep"
	"github.com/omptel/omptel/totals"
)

// dispatcher is the stage that adds each event to the totals, and sends it if package keep says so.
type dispatcher struct {
	options  Options
	draft    draft
	nodes    nodes
	router   router
	chooser  *keep.Chooser
	windows  windows
	contents contents
	folder   folder
	// latest is the event that was judged last.
	latest keep.Candidate

	steps, unsampledSteps, unsampled int64
	announcedRate, announcedDisk     bool
}

// ScopeBegin implements event.Handler.
func (d *dispatcher) ScopeBegin(s *event.Scope) {
	n := d.nodes.of(s)
	n.paid = n.sampled && n.parent.paid && s.Repeats == 0 && d.chooser.PayForFirst()
	if s.Kind != event.StepScope {
		return
	}
	d.steps += s.Times()
	if d.chooser.BeginStep(&n.step.Step, s); n.sampled {
		d.nodes.noteStep(n, n.step.IsKept())
	} else {
		d.unsampledSteps += s.Times()
	}
}

// RepeatedSteps implements event.Handler.
func (d *dispatcher) RepeatedSteps(_ uint64, lengths []int64) {
	d.chooser.RepeatedSteps(lengths)
	if h := d.options.Totals.Histograms; h != nil {
		h.AddSteps(lengths)
	}
}

// Region implements event.Handler.
func (d *dispatcher) Region(r *event.Region) {
	n, entry := d.nodes.of(r.Scope), d.options.Totals.OfRegion(r)
	d.latest = keep.Candidate{Timing: r.Timing, Spans: len(r.Operations)}
	d.latest.End, d.latest.Promised = r.LastEnd(), r.Died || len(r.Operations) > 0 && r.Operations[len(r.Operations)-1].Died
	if r.Kind != event.NoRegion {
		d.latest.Spans++
	}
	v := d.judge(n, n, entry)
	if d.options.Totals.AddRegion(entry, r, v == keep.Fold); v != keep.Fold && n.sampled {
		d.draft.region(r, "")
		d.router.sendAt(d.router.route(n))
		if s := n.step; s != nil && r.Kind.IsRegion() && r.End-r.Start > s.longest.end-s.longest.start {
			span := &d.draft.spans[0]
			s.longest = landmark{span.Name, r.Start, r.End, spanRef{span.Trace, span.ID}}
		}
		d.noteIfSlow(n)
	}
	d.draft.forgetFreed(r)
}

// noteIfSlow lists the event that was just sent, if it is slow and no step leads to it.
func (d *dispatcher) noteIfSlow(n *node) {
	if (n.step == nil || d.chooser.UsesWindows()) && d.latest.IsSlow() {
		d.contents.noteEvent(&d.draft.spans[0], d.latest.End-d.latest.Start)
	}
}

// Call implements event.Handler.
func (d *dispatcher) Call(c *event.Call) {
	n, entry := d.nodes.of(c.Scope), d.options.Totals.OfCall(c)
	d.latest = keep.Candidate{Timing: c.Timing, Spans: 1, Failed: c.Incomplete || c.Error != "", Promised: c.Died}
	v := d.judge(n, n, entry)
	if d.options.Totals.AddCall(entry, c, v == keep.Fold); v == keep.Fold || !n.sampled {
		return
	}
	span := d.draft.call(c)
	d.draft.linkMessages(span, c, func(peer int) (TraceID, bool) {
		trace, linked := d.router.homeOfPeer(peer, n)
		// The send began before the call ended, but perhaps in the next window.
		return trace, linked && v == keep.Whole && (d.router.window == nil || c.End < d.router.window.to)
	})
	at := d.router.route(n)
	if !at.home && d.router.window == nil { // the send is unlikely to be at home either
		d.draft.unlinkMessages(span, c)
	}
	d.draft.addMessageList(span)
	d.router.sendAt(at)
	d.noteIfSlow(n)
}

// ScopeEnd implements event.Handler.
func (d *dispatcher) ScopeEnd(s *event.Scope) {
	n := d.nodes.end(s)
	defer d.nodes.spare.Put(n)
	if s.Kind == event.OutsideScope {
		return
	}
	entry := d.options.Totals.OfScope(s)
	d.latest = keep.Candidate{Timing: s.Timing, Spans: 1, Paid: n.paid, Failed: s.Incomplete, Promised: s.Shared || s.Died}
	d.latest.KnownSlow = s.Kind == event.StepScope && n.step.IsSlow()
	v := d.judge(n, n.parent, entry)
	if d.options.Totals.AddScope(entry, s, v == keep.Fold); v != keep.Fold && n.sampled {
		if n.Kind == event.ApplicationScope && n.Outside.Span == 0 {
			n.markSteps()
		}
		if d.router.sendScope(n, nil); s.Shared && s.Loop != 0 && s.Outside.Span == 0 {
			d.router.sendStandIn(n)
		}
	}
	if s.Kind == event.StepScope {
		// The last step of a loop that was found also holds whatever followed the loop.
		if isLast := d.chooser.EndStep(&n.step.Step); n.sampled && s.Repeats == 0 && (s.Loop == 0 || !isLast) {
			d.contents.noteStep(n, v != keep.Fold)
		}
	}
}

// judge decides on d.latest, and sets the router's window. The event is in the trace of one node, and
// hangs under another. The two differ only for a scope's own span.
func (d *dispatcher) judge(in, under *node, entry *totals.Entry) keep.Verdict {
	e := &d.latest
	if !in.sampled {
		d.unsampled += e.Times()
		return keep.Whole // to nowhere, and so not to the sums
	}
	for n := under; n != nil && !n.paid; n = n.parent {
		e.Parents++
	}
	if e.Usual = entry.Usual(); in.step != nil {
		e.Step = &in.step.Step
	}
	v, window := d.chooser.Judge(e)
	d.router.window = d.windows.enter(window, v, e.Start)
	if v == keep.Fold {
		under.thin()
		d.folder.note(e.End)
		d.announceFolding()
	}
	for n := under; v != keep.Fold && n != nil && !n.paid; n = n.parent {
		n.paid = true
	}
	return v
}

// WantsStepTraces says that the run no longer fits in one trace, and that steps can have their own.
func (d *dispatcher) WantsStepTraces() bool {
	rt := &d.router
	if rt.layout.OneHome || d.options.SampleRatio < 1 || d.options.OutliersOnly {
		return false
	}
	return rt.part.number > 0 || !d.chooser.KeepsAll() || d.chooser.UsesWindows()
}

// IsBusy implements mapping.Keeper.
func (d *dispatcher) IsBusy() bool { return d.chooser.IsBusy() }

// QuietUntil implements mapping.Keeper.
func (d *dispatcher) QuietUntil(now int64) int64 {
	if d.samplesNothing() {
		return math.MaxInt64
	}
	return d.chooser.QuietUntil(now)
}

// QuietSteps implements mapping.Keeper. Steps that the sampler may treat differently cannot be added up.
func (d *dispatcher) QuietSteps(first uint64, ahead []event.Forecast) int {
	switch {
	case d.samplesNothing():
		return len(ahead)
	case d.options.SampleRatio < 1 && !d.router.layout.OneHome:
		return 0
	}
	return d.chooser.QuietSteps(first, ahead)
}

func (d *dispatcher) samplesNothing() bool {
	return d.options.SampleRatio == 0 && !d.options.ParentBased
}

func (d *dispatcher) announceFolding() {
	switch closed := d.chooser.Closed; {
	case closed && !d.announcedDisk:
		d.announcedDisk = true
		d.options.Notify("OMPTEL_DISK_LIMIT is nearly reached: further spans are folded into sums, and totals stay exact")
	case !closed && !d.announcedRate && !d.options.OutliersOnly:
		d.announcedRate = true
		d.options.Notify(fmt.Sprintf("this process makes more spans than its allowance of %.4g a second, so the rest are folded into sums; "+
			"totals stay exact, and OMPTEL_SPAN_RATE=unlimited sends every span", d.folder.rate))
	}
}
