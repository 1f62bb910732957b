package waits

// This file compares the ranks' work, which is their time outside MPI. Ranks that meet all take as
// long as the slowest, so an even share would save the largest work less the mean.

import (
	"cmp"
	"slices"
	"time"

	"github.com/omptel/omptel/report/saved"
)

// An estimate from a sample of meetings needs so many of each rank, with so much work before them.
const (
	leastMeetings = 8
	leastSeen     = float64(50 * time.Millisecond)
)

// rank is a process from the end of MPI_Init to the start of MPI_Finalize.
type rank struct {
	*process
	running, work int64
	// stalled is the part of the work that incidents explain.
	stalled int64
	// coordinates says that it only hands out work, so that it is meant to wait.
	coordinates bool
}

func (r *rank) steadyWork() int64 { return r.work - r.stalled }

func bySteadyWork(a, b *rank) int { return cmp.Compare(a.steadyWork(), b.steadyWork()) }

func (p *process) usesMPI() bool { return p.initialized != 0 || len(p.calls) > 0 }

// ranksOf returns a world's ranks, the least work first. If some called MPI, the others are no part of it.
func ranksOf(world []*process) (ranks []*rank) {
	anyMPI := slices.ContainsFunc(world, (*process).usesMPI)
	for _, p := range world {
		if p.Rank == saved.None || anyMPI && !p.usesMPI() {
			continue
		}
		if p.inMPI == saved.None && p.missing > 0 { // it would only seem to wait less
			continue
		}
		r := &rank{process: p, running: max(0, cmp.Or(p.finalized, p.window.End)-cmp.Or(p.initialized, p.window.Start))}
		inMPI := p.inMPI
		if inMPI == saved.None {
			inMPI = 0
			for _, c := range p.calls {
				inMPI += c.all.time
			}
		}
		r.work = max(0, r.running-inMPI)
		ranks = append(ranks, r)
	}
	slices.SortStableFunc(ranks, func(a, b *rank) int { return cmp.Compare(a.work, b.work) })
	for _, r := range ranks {
		r.coordinates = r.onlyCoordinates(ranks[len(ranks)/2])
	}
	return ranks
}

// onlyCoordinates is true of a rank that does next to nothing, sends to several others, and waits
// on lines that they do not run.
func (r *rank) onlyCoordinates(typical *rank) bool {
	if r.work > typical.work/4 || r.traffic.peers() < 2 {
		return false
	}
	var shared int64
	for at, c := range r.calls {
		if typical.calls[at] != nil {
			shared += c.all.time
		}
	}
	return 2*shared < r.running-r.work
}

func mean(ranks []*rank, of func(*rank) int64) int64 {
	var sum float64
	for _, r := range ranks {
		sum += float64(of(r))
	}
	return int64(sum / float64(len(ranks)))
}

func meanWork(ranks []*rank) int64 { return mean(ranks, func(r *rank) int64 { return r.work }) }

func anyFolded(ranks []*rank) bool {
	return slices.ContainsFunc(ranks, func(r *rank) bool { return r.foldedCalls })
}

func longestRun(ranks []*rank) (longest int64) {
	for _, r := range ranks {
		longest = max(longest, r.running-r.paused)
	}
	return longest
}

func balance(ranks []*rank) float64 {
	if len(ranks) < 2 || ranks[len(ranks)-1].work == 0 {
		return 1
	}
	return float64(meanWork(ranks)) / float64(ranks[len(ranks)-1].work)
}

// Imbalance is work that is unevenly shared. Times are nanoseconds.
type Imbalance struct {
	// Slow has the most work, and Typical is in the middle of the Waiting ranks, which have less than the mean.
	Slow, Typical  *saved.Process
	Ranks, Waiting []*saved.Process
	// Excess is Slow's work beyond Typical's. Lost is the waiting of all ranks, and Calls their MPI calls.
	Excess, Lost, Calls int64
	Saving, Running     int64
	// Changes says that the slow rank is not always the same, and so is not Slow.
	Changes, Estimated bool
	// Follows is the send for which the others wait most, if any.
	Follows *LateSender
}

func (j *judge) findImbalance(late []*LateSender) {
	ranks := slices.SortedStableFunc(slices.Values(j.ranks), bySteadyWork)
	slow, usual := ranks[len(ranks)-1], mean(ranks, (*rank).steadyWork)
	found := &Imbalance{Slow: slow.Process, Saving: slow.steadyWork() - usual - unevenEnds(ranks) - unevenPauses(ranks), Running: j.Running}
	coreDelay := slow.coreDelay()
	if cost, estimated := j.changingCost(late); j.matters(cost) && (cost > 2*found.Saving || !j.matters(found.Saving)) {
		// Where one rank has most of a cost that only the meetings show to matter, it is still the slow one.
		found.Changes = cost > 2*found.Saving
		found.Saving, found.Estimated, coreDelay = cost, estimated, j.anyCoreDelay()
	}
	if !j.stands(found.Saving, coreDelay) {
		return
	}
	for _, r := range ranks {
		if found.Ranks = append(found.Ranks, r.Process); r.steadyWork() <= usual {
			found.Waiting = append(found.Waiting, r.Process)
		}
		for _, c := range r.calls {
			if r != slow || found.Changes {
				found.Calls += c.all.count
			}
		}
	}
	typical := ranks[max(0, len(found.Waiting)-1)/2]
	found.Typical, found.Excess, found.Lost = typical.Process, slow.steadyWork()-typical.steadyWork(), found.Saving*int64(len(ranks))
	j.Imbalance = found
}

// unevenEnds is by how much the data of some ranks ends sooner than others', in a run that is
// cut off. They have had less time to work in.
func unevenEnds(ranks []*rank) int64 {
	if !slices.ContainsFunc(ranks, func(r *rank) bool { return r.finalized == 0 }) {
		return 0
	}
	byTime := func(a, b *rank) int { return cmp.Compare(a.running, b.running) }
	return slices.MaxFunc(ranks, byTime).running - slices.MinFunc(ranks, byTime).running
}

// unevenPauses is by how much the ranks' pauses differ. Waiting during a pause is not seen, and looks like work.
func unevenPauses(ranks []*rank) int64 {
	byPause := func(a, b *rank) int { return cmp.Compare(a.paused, b.paused) }
	return slices.MaxFunc(ranks, byPause).paused - slices.MinFunc(ranks, byPause).paused
}

// changingCost is the wall time that is lost to whichever rank is slowest before each meeting, or
// else before each exchange in which all wait alike. It leaves out what the incidents cost.
func (j *judge) changingCost(sends []*LateSender) (cost int64, estimated bool) {
	var met meetingSum
	for _, r := range j.ranks {
		met.add(r.met)
	}
	n, work := int64(len(j.ranks)), meanWork(j.ranks)
	inIncidents := j.incidentDelay() - (work - mean(j.ranks, (*rank).steadyWork))
	// The meetings of several communicators count the same work more than once.
	scale := float64(work) / max(met.work, 1)
	if !met.sampled || met.count < leastMeetings*n || met.work < leastSeen*float64(n) {
		scale = min(scale, 1/float64(n))
	}
	if cost = min(int64(scale*met.lost), j.Running-work) - inIncidents; j.matters(cost) {
		return cost, met.sampled
	}
	for _, late := range sends {
		if each := late.Time / n; late.exchange && late.Receivers == n && 3*each > 2*late.Longest && late.isReal() && j.matters(each-inIncidents) {
			return each - inIncidents, late.Estimated
		}
	}
	return 0, false
}
