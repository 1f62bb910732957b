package profile

// This file finds the time in which no thread was in a region or a call.

import (
	"slices"

	"github.com/omptel/omptel/event"
)

const (
	// Events come as they end, so one may reach back over gaps that another thread has left. So many
	// of those can be taken back. It is a power of two.
	recentGaps = 4096
	// Further pairs of points are summed as one. A thread's own order gives a point few successors,
	// but threads that interleave would pair every point with every other.
	maxEdges, freeEdges, edgesPerPoint = 1 << 15, 1024, 3
	// So many of a point's successors are tried before the map.
	nearEdges = 8
)

type pointKey struct {
	site *event.Site
	name string
}

// point is one construct or call at one site. The one without a name is the start and the exit.
type point struct {
	pointKey
	// tally is its own time. For a parallel region or a pause, that is the gaps within it.
	tally
	encloses bool
	pace     pace
	next     []*edge
}

// edge is the gaps between two points.
type edge struct {
	pointKey // of to, which saves a load
	to       *point
	tally
}

type edgeKey struct {
	from *point
	to   pointKey
}

// tally sums one Part.
type tally struct {
	at, after, before *point
	count, time       int64
	shortest          int64
	inSteps           stepTally
}

func (t *tally) lasted(time int64) {
	if t.shortest == 0 || time < t.shortest {
		t.shortest = time
	}
}

// gap is a stretch of host time, less any polls within it.
type gap struct {
	start, end, time int64
	after, before    *point
	tally            *tally
}

// enclosure is a parallel region that is open, or with no scope a pause.
type enclosure struct {
	scope *event.Scope
	*point
}

type timeline struct {
	start int64
	// last is the point that ended last, at frontier.
	last     *point
	frontier int64
	// times is how many events the current one stands for, and summed whether the last stood for many.
	times  int64
	summed bool
	within []enclosure
	steps  steps

	points     map[pointKey]*point
	edges      map[edgeKey]*edge
	tallies    []*tally // in the order of first appearance
	rest       tally
	recent     [recentGaps]gap
	next, kept uint // in recent
	overlapped []gap
}

func (t *timeline) begin(start int64) {
	t.points, t.edges = map[pointKey]*point{}, map[edgeKey]*edge{}
	t.start, t.frontier, t.last = start, start, t.point(pointKey{})
}

func (t *timeline) point(key pointKey) *point {
	p := t.points[key]
	if p == nil {
		p = &point{pointKey: key}
		p.at, t.points[key], t.tallies = p, p, append(t.tallies, &p.tally)
	}
	return p
}

func (t *timeline) edge(from *point, site *event.Site, name string) (*tally, *point) {
	for _, e := range from.next {
		if e.site == site && e.name == name {
			return &e.tally, e.to
		}
	}
	key := edgeKey{from, pointKey{site, name}}
	e := t.edges[key]
	if e == nil {
		to := t.point(key.to)
		if len(t.edges) >= min(maxEdges, freeEdges+edgesPerPoint*len(t.points)) {
			return &t.rest, to
		}
		e = &edge{key.to, to, tally{after: from, before: to}}
		t.edges[key], t.tallies = e, append(t.tallies, &e.tally)
		if len(from.next) < nearEdges {
			from.next = append(from.next, e)
		}
	}
	return &e.tally, e.to
}

// cover takes a stretch of time as not the host's.
func (t *timeline) cover(site *event.Site, name string, start, end int64) *point {
	sum, p := t.edge(t.last, site, name)
	if start < t.frontier {
		t.overlap(p, start, end)
	} else {
		if depth := len(t.within); depth > 0 {
			sum = &t.within[depth-1].tally
		}
		t.steps.resolveTails(sum)
		t.push(t.frontier, start, start-t.frontier, t.last, p, sum)
	}
	t.summed = t.times > 1
	if end >= t.frontier {
		t.last, t.frontier = p, end
	}
	return p
}

func (t *timeline) push(start, end, time int64, after, before *point, sum *tally) {
	if end == start {
		return
	}
	g := &t.recent[t.next%recentGaps]
	g.start, g.end, g.time, g.after, g.before, g.tally = start, end, time, after, before, sum
	t.next, t.kept = t.next+1, min(t.kept+1, recentGaps)
	if t.book(g, time); sum.at == nil {
		if sum.count += t.times; t.times == 1 && !t.summed {
			sum.lasted(time)
		}
	}
}

func (t *timeline) book(g *gap, time int64) { t.steps.add(g.tally, g.start, g.end, time) }

// back returns the gap that is so many before the latest.
func (t *timeline) back(age uint) *gap { return &t.recent[(t.next-1-age)%recentGaps] }

// overlap cuts a point's stretch out of the gaps that it overlaps.
func (t *timeline) overlap(p *point, start, end int64) {
	t.steps.resolveTails(nil)
	for t.overlapped = t.overlapped[:0]; t.kept > 0 && t.back(0).end > start; t.next, t.kept = t.next-1, t.kept-1 {
		g := t.back(0)
		if t.book(g, -g.time); g.tally.at == nil {
			g.tally.count--
		}
		t.overlapped = append(t.overlapped, *g)
	}
	for i := len(t.overlapped) - 1; i >= 0; i-- {
		g := &t.overlapped[i]
		if g.start < start {
			t.pushPiece(g, g.start, start, g.after, p)
		}
		if g.start >= end {
			t.pushPiece(g, g.start, g.end, g.after, g.before)
		} else if g.end > end {
			t.pushPiece(g, end, g.end, p, g.before)
		}
	}
}

func (t *timeline) pushPiece(of *gap, start, end int64, after, before *point) {
	sum := of.tally
	if sum.at == nil {
		sum, _ = t.edge(after, before.site, before.name)
	}
	t.push(start, end, share(of.time, end-start, of.end-of.start), after, before, sum)
}

// discount takes some time off the gaps that lie in a stretch, evenly.
func (t *timeline) discount(start, end, time int64) {
	var gaps uint
	var whole int64
	for ; gaps < t.kept && t.back(gaps).start >= start; gaps++ {
		if g := t.back(gaps); g.end <= end {
			whole += g.time
		}
	}
	for age := range gaps {
		if g := t.back(age); g.end <= end {
			cut := share(g.time, time, whole)
			g.time -= cut
			t.book(g, -cut)
		}
	}
}

// share returns the part of an amount, and at most all of it.
func share(amount, part, whole int64) int64 {
	if part >= whole {
		return amount
	}
	return int64(float64(amount) * float64(part) / float64(whole))
}

// enter gives the gaps from now on to a parallel region or a pause.
func (t *timeline) enter(scope *event.Scope, site *event.Site, name string, now int64) *point {
	p := t.cover(site, name, now, now)
	p.encloses, p.count, t.within = true, p.count+t.times, append(t.within, enclosure{scope, p})
	return p
}

func (t *timeline) leave(scope *event.Scope, now int64) {
	for i, open := range t.within {
		if open.scope == scope {
			t.cover(open.site, open.name, now, now)
			if scope != nil && scope.Repeats == 0 {
				open.lasted(now - scope.Start)
			}
			t.within = slices.Delete(t.within, i, i+1)
			return
		}
	}
}

func (t *timeline) endStep(now int64) { t.steps.end(now, t.frontier) }
