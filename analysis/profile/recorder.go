package profile

import "github.com/omptel/omptel/event"

// Recorder is the stage that measures a Profile. It is for one goroutine.
type Recorder struct {
	// Sampled, if set, gives the samples of host code so far.
	Sampled func() event.Sampled

	timeline timeline
	tree     tree
	// longest is of the loops that have ended.
	longest *steps
	// untraced has the steps of such loops that TakeUntraced has yet to give. The steps that began before
	// countedUntil have been given by it or were scopes, perhaps as those of another loop.
	untraced     []bucket
	countedUntil int64
	isFinished   bool
	// unfinishedTime is the Time of the latest profile before Finish.
	unfinishedTime int64
}

// New returns a Recorder for a process that began to be traced at start.
func New(start int64) *Recorder {
	return &Recorder{
		timeline: timeline{start: start, end: start, parallel: map[*event.Site]*point{}, gaps: map[[2]int32]*tally{}},
		tree:     tree{byName: map[branch]*node{}},
	}
}

// Stretch implements event.Handler.
func (r *Recorder) Stretch(s *event.Stretch) { r.timeline.add(s) }

// Region implements event.Handler.
func (r *Recorder) Region(region *event.Region) {
	if len(r.tree.open) > 0 {
		r.tree.addRegion(region)
	}
}

// Call implements event.Handler.
func (r *Recorder) Call(c *event.Call) {
	if len(r.tree.open) > 0 && c.Count == 0 {
		n := r.tree.enclosing(c.Scope, c.Thread, c.Start)
		n.MPI, n.Polling = n.MPI+c.OwnTime(), n.Polling+c.BetweenPolls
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
	case event.StepScope:
		r.UntracedStep(s.Step, s.Start, s.Repeats > 0)
		r.timeline.steps.isCounted, r.countedUntil = true, s.Start
	default:
	}
}

// ScopeLeft implements event.Handler.
func (r *Recorder) ScopeLeft(s *event.Scope) {
	if p := r.timeline.parallel[s.Site]; p != nil && s.Repeats == 0 {
		p.lasted(s.End - s.Start)
	}
}

// RepeatedSteps implements event.Handler.
func (r *Recorder) RepeatedSteps(first uint64, lengths []int64) {
	for i, length := range lengths {
		r.timeline.steps.record(first+uint64(i), length)
	}
}

// Finish ends the last step. No event may follow.
func (r *Recorder) Finish(end int64) {
	r.timeline.endLastStep(end)
	r.isFinished = true
}
