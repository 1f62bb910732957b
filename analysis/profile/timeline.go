package profile

// This file adds up the stretches of the process's timeline.

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

// Further pairs of points are summed as one. A thread's own order gives a point few successors,
// but threads that interleave would pair every point with every other.
const maxGaps, freeGaps, gapsPerPoint = 1 << 15, 1024, 3

// point is one construct or call at one site. The one without a name is the start and the exit.
type point struct {
	event.Point
	// tally is its own time. For a parallel region or a pause, that is the host code within it.
	tally
	pace pace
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

type timeline struct {
	// The stretches so far reach from start to end.
	start, end int64
	steps      steps
	// finalized is when MPI_Finalize began.
	finalized int64

	points   []*point // by number
	parallel map[*event.Site]*point
	gaps     map[[2]int32]*tally
	tallies  []*tally // in the order of first appearance
	rest     tally
}

func (t *timeline) point(of *event.Point) *point {
	if of == nil {
		of = &noPoint
	}
	known := pool.At(&t.points, of.Number)
	if *known == nil {
		p := &point{Point: *of}
		p.at, *known, t.tallies = p, p, append(t.tallies, &p.tally)
		if p.Name == event.Parallel.String() {
			t.parallel[p.Site] = p
		}
	}
	return *known
}

var noPoint event.Point

func (t *timeline) gap(after, before *point) *tally {
	key := [2]int32{int32(after.Number), int32(before.Number)}
	sum := t.gaps[key]
	if sum == nil {
		if len(t.gaps) >= min(maxGaps, freeGaps+gapsPerPoint*len(t.points)) {
			return &t.rest
		}
		sum = &tally{after: after, before: before}
		t.gaps[key], t.tallies = sum, append(t.tallies, sum)
	}
	return sum
}

func (t *timeline) add(s *event.Stretch) {
	next := t.point(s.Before)
	if s.End > s.Start {
		sum := t.tallyOf(s, next)
		t.steps.resolveTails(sum)
		t.steps.add(sum, s.Start, s.End)
	}
	t.end = s.End
	if next.Encloses {
		next.count += s.Times
	}
	if s.CanStep {
		next.pace.beat(s.End, s.Times)
	}
	if next.Name == "MPI_Finalize" { // or the last step would always be the slowest
		t.finalized = s.End
		t.endLastStep(s.End)
	}
}

func (t *timeline) tallyOf(s *event.Stretch, next *point) *tally {
	if s.At != nil {
		return &t.point(s.At).tally
	}
	sum := t.gap(t.point(s.After), next)
	sum.count += s.Times
	if s.Whole {
		sum.lasted(s.End - s.Start)
	}
	return sum
}

func (t *timeline) endLastStep(now int64) { t.endStep(t.steps.endOfLast(now)) }

func (t *timeline) endStep(now int64) { t.steps.end(now, t.end) }
