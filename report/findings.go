package report

import (
	"cmp"
	"slices"
)

// finders give the findings of one run. What a process can find by itself needs none: the sidecar
// sends that as spans. A finder is for what only the ranks together show.
var finders = []func([]*process) []Finding{sumFound, imbalances}

// findings returns what to fix in one run, the largest saving first, and what all would save.
func findings(processes []*process, wallTime Duration) (all []Finding, saving Duration) {
	all = []Finding{}
	for _, find := range finders {
		all = append(all, find(processes)...)
	}
	for i := range all {
		all[i].Run = processes[0].Run
		saving += all[i].Saving
	}
	slices.SortFunc(all, compareFindings)
	return all, min(saving, wallTime)
}

func compareFindings(a, b Finding) int {
	return cmp.Or(cmp.Compare(b.Saving, a.Saving), cmp.Compare(b.Time, a.Time), cmp.Compare(b.Bytes, a.Bytes), a.Compare(b.Site),
		cmp.Compare(a.Variable, b.Variable), cmp.Compare(a.Kind, b.Kind))
}
