package spans

// This file makes the spans of long stretches of host code. They are in no total, since the profile has all host time.

import (
	"cmp"
	"path"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/keep"
)

// RoleHost is both the KeyRole and the KeyOperation of such a span. Its site is the hottest line of its hottest function.
const RoleHost = "host"

// These keys are on the spans of RoleHost.
const (
	// KeyHostAfter names what ran just before the stretch, and KeyHostBefore what ended it.
	KeyHostAfter  = "omptel.host.after"
	KeyHostBefore = "omptel.host.before"
	// KeyHostSampled estimates the CPU time of the function that the span is named for.
	KeyHostSampled = "omptel.host.sampled.duration"
)

// HostCode sends a long stretch of host code, if package keep says so.
func (d *dispatcher) HostCode(h *event.HostCode) {
	n := d.nodes.of(h.Scope)
	if !n.sampled {
		return
	}
	d.latest = keep.Candidate{Timing: event.Timing{Start: h.Start, End: h.End}, Spans: 1, Usual: h.Usual}
	if n.step != nil {
		d.latest.Step = &n.step.Step
	}
	if !n.paid { // a step hangs under the process, which is always paid for
		d.latest.Parents = 1
	}
	verdict, window := d.chooser.JudgeHostCode(&d.latest)
	if verdict == keep.Fold {
		return
	}
	n.paid, d.router.window = true, d.windows.enter(window, verdict, h.Start)
	span := d.draft.hostCode(h)
	d.router.sendAt(d.router.route(n))
	if s := n.step; s != nil && h.End-h.Start > s.longest.end-s.longest.start {
		s.longest = landmark{span.Name, h.Start, h.End, spanRef{span.Trace, span.ID}}
	}
	d.noteIfSlow(n)
}

func (d *draft) hostCode(h *event.HostCode) *Span {
	d.reset()
	first, last := "the step's start", "the step's end"
	if h.Scope.Kind != event.StepScope {
		first, last = "the start", "the first step"
	}
	after, before := d.pointName(h.After), d.pointName(h.Before)
	name := "host code from " + cmp.Or(after, first) + " to " + cmp.Or(before, last)
	site, samples := h.Hottest()
	if samples > 0 {
		name = "host code in " + cmp.Or(site.Function, path.Base(site.Module+site.File))
	}
	span := d.addSpan(name, 0, &event.Timing{Start: h.Start, End: h.End})
	span.addText(KeyOperation, RoleHost)
	span.addText(KeyRole, RoleHost)
	span.addText(KeyHostAfter, after)
	span.addText(KeyHostBefore, before)
	span.addNumber(KeyHostSampled, uint64(samples*event.SamplePeriod))
	span.addText(KeyFunction, site.Function)
	span.addText(KeyFile, site.File)
	span.addNumber(KeyLine, uint64(site.Line))
	span.addText(KeyModule, site.Module)
	return span
}

// pointName gives "MPI_Send a.c:40", or nothing for nil.
func (d *draft) pointName(p *event.Point) string {
	if p == nil {
		return ""
	}
	return d.names.of(nameParts{title: p.Name, site: p.Site})
}
