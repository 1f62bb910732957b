package waits

// This file decides why the ranks of a world wait. It looks for causes before symptoms: first for a
// lack of cores, then for stalls in a few steps, then for uneven work, and last for late sends.
// Each of these gets only the time that the earlier ones do not explain.

import "time"

// One rule holds for incidents, imbalance and late sends: they are findings if mending them would
// save this share of the run. The least time keeps the jitter of very short runs out.
const (
	leastShare  = 0.05
	leastSaving = int64(40 * time.Millisecond)
)

// World is the waiting among the ranks of one MPI world. Times are nanoseconds.
type World struct {
	// Running is the longest that a rank ran between MPI_Init and MPI_Finalize.
	Running int64
	// CoreWait is the wall time that waiting for cores may have cost, however little.
	CoreWait    int64
	Starved     *Starved
	Incidents   []Incident
	Imbalance   *Imbalance
	LateSenders []LateSender
}

// judge holds what is known so far about one world.
type judge struct {
	World
	// ranks are those that call MPI and are meant to work.
	ranks []*rank
	// lackCores says that the wait for cores is a finding by itself.
	lackCores bool
	// excused is the largest cost that was put down to the wait for cores.
	excused int64
}

func judgeWorld(world []*process, ranks []*rank, stalls StallsOf, sampled bool) (found World, remarks []string) {
	j := judge{World: World{Running: longestRun(ranks)}}
	for _, r := range ranks {
		if !r.coordinates && r.usesMPI() {
			j.ranks = append(j.ranks, r)
		}
	}
	starved := j.measureStarving(world, ranks)
	if len(j.ranks) > 1 {
		j.findIncidents(stalls)
	}
	late := sumLate(j.ranks, sampled || anyFolded(ranks))
	if len(j.ranks) > 1 {
		j.findImbalance(late)
	}
	j.findLateSenders(late)
	for _, remark := range []string{j.judgeStarving(starved), unmatchedRemark(ranks)} {
		if remark != "" {
			remarks = append(remarks, remark)
		}
	}
	return j.World, remarks
}

func (j *judge) matters(saving int64) bool {
	return saving >= leastSaving && float64(saving) >= leastShare*float64(j.Running)
}

// stands says whether a cost is a finding. It is not if the wait for cores could be half of it,
// since a rank that has no core looks just like one that has more to do.
func (j *judge) stands(cost, coreWait int64) bool {
	if j.matters(cost) && 2*coreWait >= cost {
		j.excused = max(j.excused, cost)
		return false
	}
	return j.matters(cost)
}
