package report

// This file finds whom a wrapper's line or a template's kernel works for.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/waits"
)

// Caller is the part of a line's cost that one place in the program asks for.
type Caller struct {
	saved.Site
	Total
}

// addCallers fills in the lines' Callers, and from them the uses of MPI wrappers.
func (t *callTree) addCallers(run *Run) {
	for i := range run.Lines {
		line := &run.Lines[i]
		nodes, isMPI := t.onLine[lineKey{line.Site, line.Construct}]
		if !isMPI {
			nodes = t.onLine[lineKey{site: line.Site}]
		}
		if line.Callers = callersOf(nodes); !isMPI || len(line.Callers) < 2 {
			continue
		}
		for _, c := range line.Callers {
			run.Uses = append(run.Uses, waits.Use{
				Site: line.Site, Operation: line.Construct, Caller: c.Site, After: c.Site, Count: c.Count, Bytes: c.Bytes, Seconds: c.Time.Seconds(),
			})
		}
	}
	run.ParallelCallers = map[saved.Site][]Caller{}
	for _, part := range run.Host {
		if part.Kind == Parallel {
			run.ParallelCallers[part.Site] = callersOf(t.onLine[lineKey{site: part.Site}])
		}
	}
	slices.SortStableFunc(run.Uses, func(a, b waits.Use) int { return cmp.Compare(b.Seconds, a.Seconds) })
}

// callersOf follows a line's paths outwards to where they part. A line with one path has a caller
// only if it is in a template.
func callersOf(nodes []*CallNode) []Caller {
	if len(nodes) == 0 || len(nodes) == 1 && !strings.Contains(nodes[0].Function, "<") {
		return nil
	}
	above := slices.Clone(nodes)
	for parted := false; !parted; {
		for i, n := range above {
			above[i] = callerOf(n)
		}
		parted = len(above) == 1 || slices.ContainsFunc(above, func(n *CallNode) bool { return n == nil || n.Site != above[0].Site })
	}
	sums := map[saved.Site]*Total{}
	for i, n := range above {
		sum := entry(sums, cmp.Or(n, &CallNode{}).Site)
		*sum = sum.plus(nodes[i].Own)
	}
	var callers []Caller
	for site, sum := range sums {
		callers = append(callers, Caller{site, *sum})
	}
	slices.SortFunc(callers, func(a, b Caller) int { return cmp.Or(cmp.Compare(b.Time, a.Time), a.Compare(b.Site)) })
	return callers
}

// callerOf passes over the installed headers of libraries such as RAJA and Kokkos.
func callerOf(n *CallNode) *CallNode {
	for n = n.Parent; n != nil && n.Parent != nil && strings.Contains(n.File, "/include/"); {
		n = n.Parent
	}
	return n
}
