package report

import (
	"cmp"
	"slices"
)

// findings returns what to fix in one run, and what all would save.
func findings(run *Run, processes []*process, stalls *stallFinder) (all []Finding, saving Duration) {
	all = append(append([]Finding{}, sumFound(processes)...), waitFindings(run, stalls)...)
	for i := range all {
		all[i].Run = processes[0].Run
		saving += all[i].Saving
	}
	slices.SortFunc(all, compareFindings)
	return all, min(saving, run.WallTime)
}

func noFindingsNote(run *Run) string {
	if !run.HoldsNoFindings {
		return ""
	}
	return "Files in omptel's first format hold no findings, except for leaks. To get findings, trace the program again with this version."
}

// compareFindings puts the largest saving first. Only a lack of cores comes before, since it distorts all other times.
func compareFindings(a, b Finding) int {
	if (a.Kind == Starved) != (b.Kind == Starved) {
		if a.Kind == Starved {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(b.Saving, a.Saving), cmp.Compare(b.Time, a.Time), cmp.Compare(b.Bytes, a.Bytes), a.Compare(b.Site),
		cmp.Compare(a.Variable, b.Variable), cmp.Compare(a.Kind, b.Kind))
}
