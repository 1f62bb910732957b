package profile

import (
	"strings"

	"github.com/omptel/omptel/event"
)

// Recorder is the event.Handler that measures a Profile. It must follow package totals, which adds
// a region's surplus to its operations. It is for one goroutine.
type Recorder struct {
	event.Ignore
	timeline timeline
	tree     tree
}

// New returns a Recorder for a process that began to be traced at start.
func New(start int64) *Recorder {
	r := &Recorder{tree: tree{byName: map[branch]*node{}}}
	r.timeline.begin(start)
	return r
}

// HostDone takes regions in the host's order.
func (r *Recorder) HostDone(region *event.Region) {
	kind, timing := region.Kind, &region.Timing
	if kind == event.NoRegion {
		if len(region.Operations) == 0 {
			return
		}
		kind, timing = region.Operations[0].Kind, &region.Operations[0].Timing
	}
	if timing.Count > 0 { // a sum has no position in time
		return
	}
	r.timeline.times = region.Times()
	p := r.timeline.cover(region.Site, kind.String(), timing.Start, timing.End)
	r.timeline.steps.add(&p.tally, timing.Start, timing.End, timing.End-timing.Start)
	if kind.IsRegion() {
		p.pace.beat(timing.Start, region.Times())
	}
}

// Region implements event.Handler.
func (r *Recorder) Region(region *event.Region) {
	if len(r.tree.open) > 0 {
		r.tree.addRegion(region)
	}
}

// Call implements event.Handler.
func (r *Recorder) Call(c *event.Call) {
	t, busy := &r.timeline, c.End-c.Start
	t.times = c.Times()
	var p *point
	switch {
	case c.Count > 0:
		return
	case c.Polls > 0: // the program works between its polls
		busy = c.PollTime
		t.cover(c.Site, c.Function, c.Start, c.Start)
		p = t.cover(c.Site, c.Function, c.End, c.End)
		t.discount(c.Start, c.End, busy)
	default:
		if strings.HasPrefix(c.Function, "MPI_Finalize") {
			t.endStep(c.Start) // or the last step would always be the slowest
		}
		p = t.cover(c.Site, c.Function, c.Start, c.End)
		p.pace.beat(c.Start, c.Times())
	}
	t.steps.add(&p.tally, c.End-busy, c.End, busy)
	if len(r.tree.open) > 0 {
		n := r.tree.enclosing(c.Scope, c.Thread, c.Start)
		n.MPI, n.Polling = n.MPI+busy, n.Polling+c.BetweenPolls
	}
}

// ScopeEnd implements event.Handler.
func (r *Recorder) ScopeEnd(s *event.Scope) {
	if s.Kind == event.ApplicationScope {
		r.tree.end(s)
	}
}

// ScopeBegin implements event.Handler.
func (r *Recorder) ScopeBegin(s *event.Scope) {
	switch s.Kind {
	case event.ApplicationScope:
		r.tree.begin(s)
	case event.ParallelScope:
		r.timeline.times = s.Times()
		r.timeline.enter(s, s.Site, event.Parallel.String(), s.Start).pace.beat(s.Start, s.Times())
	case event.StepScope:
		r.timeline.endStep(s.Start)
		r.timeline.steps.begin(s.Step, s.Start, s.Repeats > 0)
	default:
	}
}

// ScopeLeft implements event.Handler.
func (r *Recorder) ScopeLeft(s *event.Scope) {
	r.timeline.times = s.Times()
	r.timeline.leave(s, s.End)
}

// RepeatedSteps implements event.Handler.
func (r *Recorder) RepeatedSteps(first uint64, lengths []int64) {
	for i, length := range lengths {
		r.timeline.steps.record(first+uint64(i), length)
	}
}

// Pause takes the moments at which recording stops and resumes.
func (r *Recorder) Pause(paused bool, now int64) {
	r.timeline.times = 1
	if r.timeline.leave(nil, now); paused {
		r.timeline.enter(nil, nil, Paused, now)
	}
}

// Finish ends the last step and the last gap. No event may follow.
func (r *Recorder) Finish(end int64) {
	r.timeline.times = 1
	r.timeline.endStep(end)
	r.timeline.cover(nil, "", end, end)
}
