package report

// This file sums lines by function and by file.

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/report/saved"
)

// Group is the cost of the lines of one function, or of one file.
type Group struct {
	saved.Site
	Calls int64 `json:"calls"`
	Cost
	Largest
}

// FunctionOf returns the Site of the Group that has a site's line.
func (r *Run) FunctionOf(site saved.Site) saved.Site {
	group := r.FileOf(site)
	group.Function = site.Function
	return group
}

// FileOf is FunctionOf for Files.
func (r *Run) FileOf(site saved.Site) saved.Site {
	return saved.Site{File: cmp.Or(r.SourceFiles[site.File], site.File), Module: site.Module}
}

// grouping sums lines by what a function makes of their sites.
type grouping struct {
	of     func(saved.Site) saved.Site
	groups map[saved.Site]*Group
}

func (g grouping) addProcess(p *process, lines map[lineKey]*Cost) {
	own := map[*Group]Duration{}
	for at, cost := range lines {
		group := entry(g.groups, g.of(at.site))
		group.add(*cost)
		own[group] += cost.Time
	}
	for group, time := range own {
		group.note(p, time)
	}
}

func (g grouping) sorted(lines []Line) []Group {
	all, listed := []Group{}, map[saved.Site]bool{}
	for _, line := range lines {
		site := g.of(line.Site)
		g.groups[site].Site, listed[site] = site, true
		g.groups[site].Calls += line.Calls
	}
	for site := range listed {
		all = append(all, *g.groups[site])
	}
	slices.SortFunc(all, func(a, b Group) int { return cmp.Or(cmp.Compare(b.Time, a.Time), a.Compare(b.Site)) })
	return all
}
