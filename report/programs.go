package report

// This file is for a run of several programs, as when a rank's wrapper script starts a helper first.

import (
	"cmp"
	"maps"
	"slices"
)

// RankID tells a rank from the others of a run. Several processes may have the same.
type RankID struct {
	World string
	Rank  int64
}

// Ranks returns what a sum over the processes is to be divided by for the mean. It is 1 unless all
// belong to ranks of one launch.
func (r *Run) Ranks() int64 {
	var ranks int64
	var last RankID
	for _, p := range r.Processes { // They are in the order of their ranks.
		if r.Launches > 1 || p.Rank == nil {
			return 1
		}
		if id := (RankID{p.World, *p.Rank}); ranks == 0 || id != last {
			ranks, last = ranks+1, id
		}
	}
	return max(1, ranks)
}

// programs names those of the processes, the one that ran longest first.
func programs(processes []*process) []string {
	times := map[string]int64{}
	for _, p := range processes {
		times[p.Service] += p.window.Length()
	}
	return slices.SortedFunc(maps.Keys(times), func(a, b string) int { return cmp.Or(cmp.Compare(times[b], times[a]), cmp.Compare(a, b)) })
}

// withoutHelpers leaves out the processes that never call MPI, if others do.
func withoutHelpers(world []*process) []*process {
	ranks := slices.DeleteFunc(slices.Clone(world), func(p *process) bool {
		for a := range p.tallies {
			if a.mpi {
				return false
			}
		}
		return true
	})
	if len(ranks) == 0 {
		return world
	}
	return ranks
}
