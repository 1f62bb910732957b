package saved

// This file tells apart launches that were given the same run id.
//
// Ranks work out their run id without talking to each other. Across nodes, MPICH and Open MPI 5
// give them only an address or a process id to work from, and those can recur. But a launch
// starts one task for each rank. So if a run has two tasks for one rank, it is two launches.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// task is the processes that one launch started for one rank.
type task struct {
	Window
	processes []*Process
}

// SeparateLaunches gives the second launch of a run the id "ID#2", the third "ID#3", and so on.
func SeparateLaunches(windows map[*Process]Window) {
	runs := map[string][]*Process{}
	for process := range windows {
		runs[process.Run] = append(runs[process.Run], process)
	}
	for run, processes := range runs {
		slices.SortFunc(processes, (*Process).Compare)
		ranks := tasksOfRanks(processes, windows)
		if len(ranks) == 0 {
			continue
		}
		// The rank that was started most often shows when each launch ran.
		launches := slices.MaxFunc(ranks, func(a, b []task) int { return cmp.Compare(len(a), len(b)) })
		assign := func(p *Process, launch int) {
			if launch > 0 {
				p.Run = fmt.Sprintf("%s#%d", run, launch+1)
			}
		}
		for _, tasks := range ranks {
			for launch, t := range tasks {
				if len(tasks) < len(launches) { // some are not in the input, so their order is not enough
					launch = nearest(launches, t.Start)
				}
				for _, p := range t.processes {
					assign(p, launch)
				}
			}
		}
		for _, p := range processes {
			if p.task == "" { // it was spawned, and was handed its run id
				assign(p, nearest(launches, windows[p].Start))
			}
		}
	}
}

// tasksOfRanks gives each rank's tasks, the earliest first.
func tasksOfRanks(processes []*Process, windows map[*Process]Window) (ranks [][]task) {
	type key struct{ host, task string }
	byRank := map[int64]map[key]task{}
	for _, p := range processes {
		if p.task == "" {
			continue
		}
		if byRank[p.Rank] == nil {
			byRank[p.Rank] = map[key]task{}
		}
		t := byRank[p.Rank][key{p.Host, p.task}]
		byRank[p.Rank][key{p.Host, p.task}] = task{t.Join(windows[p]), append(t.processes, p)}
	}
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		ranks = append(ranks, slices.SortedFunc(maps.Values(byRank[rank]), func(a, b task) int {
			return cmp.Or(cmp.Compare(a.Start, b.Start), a.processes[0].Compare(b.processes[0]))
		}))
	}
	return ranks
}

// nearest gives the index of the launch that ran closest to a time.
func nearest(launches []task, time int64) (best int) {
	distance := func(launch task) int64 { return max(0, launch.Start-time, time-launch.End) }
	for i, launch := range launches {
		if distance(launch) <= distance(launches[best]) {
			best = i
		}
	}
	return best
}
