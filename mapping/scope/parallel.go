package scope

import "github.com/omptel/omptel/event"

// membership is the parallel region that a thread last worked in. It holds no reference: once the
// region has ended, the scope may stand for another.
type membership struct {
	region *event.Scope
	id     uint64
}

func (m membership) open() bool {
	return m.region != nil && m.region.End == 0 && m.region.ID == m.id && m.region.Kind == event.ParallelScope
}

// BeginParallel opens a parallel region on a ring.
func (m *Decoder) BeginParallel(ring int, id uint64, site *event.Site, callers *event.Callers, timing event.Timing) *event.Scope {
	parent := m.Current(ring)
	region := m.newScope(event.ParallelScope, parent, timing.Start)
	region.ID, region.Name, region.Step, region.Thread = id, parent.Name, m.step.Step, m.ThreadID(ring)
	region.Site, region.Callers, region.Repeats, region.Loop = site, callers, timing.Repeats, m.step.Loop
	m.Join(ring, region)
	m.handler.ScopeBegin(region)
	return region
}

// IsInTeam says whether a ring's thread is working in a parallel region.
func (m *Decoder) IsInTeam(ring int) bool { return m.thread(ring).team.open() }

// Join puts a ring's work under a parallel region until that ends.
func (m *Decoder) Join(ring int, region *event.Scope) {
	m.thread(ring).team = membership{region, region.ID}
}

// EndParallel ends what BeginParallel began.
func (m *Decoder) EndParallel(region *event.Scope, how event.Timing) {
	end(region, how)
	m.handler.ScopeLeft(region)
	m.Release(region)
}
