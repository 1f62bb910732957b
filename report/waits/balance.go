package waits

// This file compares the ranks' work, which is their time outside MPI. Ranks that meet all take as
// long as the slowest, so an even share would save the largest work less the mean.

import (
	"cmp"
	"slices"
	"time"

	"github.com/omptel/omptel/report/saved"
)

const (
	// An imbalance must cost this share of the run, and this long.
	imbalanceShare = 0.05
	imbalanceTime  = int64(40 * time.Millisecond)
	// On a busy node every rank is now and then the slowest. So one that changes must stand out
	// from the scatter among the others by this factor, or else cost noisyShare.
	standsOut  = 4
	noisyShare = 0.15
	// Ranks that lack cores for this share of the run take turns at being late. Such waits must then
	// cost crowdedFactor times as much.
	crowdedShare  = 0.1
	crowdedFactor = 1.5
	// An estimate needs so many meetings of a rank, with so much work before them.
	leastMeetings = 8
	leastSeen     = float64(50 * time.Millisecond)
)

// rank is a process from the end of MPI_Init to the start of MPI_Finalize.
type rank struct {
	*process
	running, work int64
	// coordinates says that it only hands out work, so that it is meant to wait.
	coordinates bool
}

// ranksOf returns a world's ranks, the least work first. If some called MPI, the others are no part of it.
func ranksOf(world []*process) (ranks []*rank) {
	anyMPI := slices.ContainsFunc(world, func(p *process) bool { return p.initialized != 0 || len(p.calls) > 0 })
	for _, p := range world {
		if p.Rank == saved.None || anyMPI && p.initialized == 0 && len(p.calls) == 0 {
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

func meanWork(ranks []*rank) int64 {
	var sum float64
	for _, r := range ranks {
		sum += float64(r.work)
	}
	return int64(sum / float64(len(ranks)))
}

func longestRun(ranks []*rank) (longest int64) {
	for _, r := range ranks {
		longest = max(longest, r.running-r.paused)
	}
	return longest
}

func isCrowded(ranks []*rank) bool {
	var waited float64
	for _, r := range ranks {
		waited += float64(r.coreWait)
	}
	return waited > crowdedShare*float64(longestRun(ranks))*float64(len(ranks))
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
	// Crowded says that the ranks often had no core to run on.
	Crowded bool
}

func findImbalance(ranks []*rank, late []*LateSender) *Imbalance {
	ranks = slices.DeleteFunc(slices.Clone(ranks), func(r *rank) bool { return r.coordinates || r.initialized == 0 && len(r.calls) == 0 })
	if len(ranks) < 2 {
		return nil
	}
	slow, mean, running := ranks[len(ranks)-1], meanWork(ranks), longestRun(ranks)
	matters := func(cost int64) bool {
		return cost >= imbalanceTime && float64(cost) >= imbalanceShare*float64(running)
	}
	found := &Imbalance{Slow: slow.Process, Saving: slow.work - mean - unevenEnds(ranks), Running: running, Crowded: isCrowded(ranks)}
	if cost, estimated := changingCost(ranks, late, mean, running); matters(cost) && (cost > 2*found.Saving || !matters(found.Saving)) {
		// Where one rank has most of a cost that only the meetings show to matter, it is still the slow one.
		found.Changes = cost > 2*found.Saving
		found.Saving, found.Estimated = cost, estimated
	}
	if !matters(found.Saving) {
		return nil
	}
	for _, r := range ranks {
		if found.Ranks = append(found.Ranks, r.Process); r.work <= mean {
			found.Waiting = append(found.Waiting, r.Process)
		}
		for _, c := range r.calls {
			if r != slow || found.Changes {
				found.Calls += c.all.count
			}
		}
	}
	typical := ranks[max(0, len(found.Waiting)-1)/2]
	found.Typical, found.Excess, found.Lost = typical.Process, slow.work-typical.work, found.Saving*int64(len(ranks))
	return found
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

// changingCost is the wall time that is lost to whichever rank is slowest before each meeting, or
// else before each exchange in which all wait alike. It is 0 if that could be noise.
func changingCost(ranks []*rank, sends []*LateSender, meanWork, running int64) (cost int64, estimated bool) {
	var met meetingSum
	for _, r := range ranks {
		met.add(r.met)
	}
	n, crowded := int64(len(ranks)), isCrowded(ranks)
	// The meetings of several communicators count the same work more than once.
	scale := float64(meanWork) / max(met.work, 1)
	if !met.sampled || met.count < leastMeetings*n || met.work < leastSeen*float64(n) {
		scale = min(scale, 1/float64(n))
	}
	cost = min(int64(scale*met.lost), running-meanWork)
	least := imbalanceShare
	if met.lost < standsOut*met.scatter {
		least = noisyShare
	} else if crowded {
		least *= crowdedFactor
	}
	if float64(cost) >= least*float64(running) {
		return cost, met.sampled
	}
	for _, late := range sends {
		if mean := late.Time / n; late.exchange && late.Receivers == n && 3*mean > 2*late.Longest && late.matters(running, crowded) {
			return mean, late.Estimated
		}
	}
	return 0, false
}
