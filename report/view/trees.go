package view

// This file has the tables that say where a step goes: by function, by file and by application span.

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/omptel/omptel/analysis/profile"
	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/text/units"
)

// group is a function or a file with its lines. The host's parallel regions count as lines here.
type group struct {
	report.Group
	lines []report.Line
}

func (v runView) groups(sums []report.Group, of func(saved.Site) saved.Site) []*group {
	var all []*group
	bySite := map[saved.Site]*group{}
	for _, sum := range sums {
		bySite[sum.Site] = &group{Group: sum}
		all = append(all, bySite[sum.Site])
	}
	for _, line := range v.Lines {
		g := bySite[of(line.Site)]
		g.lines = append(g.lines, line)
	}
	for _, part := range v.parallels() {
		g := bySite[of(part.Site)]
		if g == nil {
			g = &group{Group: report.Group{Site: of(part.Site)}}
			bySite[g.Site], all = g, append(all, g)
		}
		// The ranks' sums are gone, so the largest is known only for a region that stands alone.
		if g.Largest = (report.Largest{}); len(g.lines) == 0 {
			g.Largest = part.Largest
		}
		g.Time, g.Calls = g.Time+part.Time, g.Calls+part.Count
		g.lines = append(g.lines, report.Line{
			Site: part.Site, Construct: part.Kind, Calls: part.Count, Cost: report.Cost{Time: part.Time}, Largest: part.Largest, EachStep: part.EachStep,
		})
	}
	for _, g := range all {
		slices.SortStableFunc(g.lines, func(a, b report.Line) int { return cmp.Compare(b.Time, a.Time) })
	}
	slices.SortStableFunc(all, func(a, b *group) int { return cmp.Compare(b.Time, a.Time) })
	return all
}

func (g *group) asLine() report.Line {
	sum := report.Line{Calls: g.Calls, Cost: g.Cost, Largest: g.Largest}
	for _, line := range g.lines {
		sum.Variables, sum.EachStep = append(sum.Variables, line.Variables...), sum.EachStep+line.EachStep
	}
	slices.SortStableFunc(sum.Variables, func(a, b report.Moved) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return sum
}

// hasFunctions says whether there are several to tell apart.
func (v runView) hasFunctions() bool { return v.functions > 1 }

func (v runView) functionTable(limit int) table {
	t := table{ID: "functions", Title: "By function"}
	if !v.hasFunctions() {
		return t
	}
	groups := v.groups(v.Functions, v.FunctionOf)
	if limit > 0 && len(groups) > limit {
		groups, t.Omitted = groups[:limit], len(groups)-limit
	}
	for _, g := range groups {
		name := cmp.Or(g.Function, v.shortLocation(g.Site))
		t.Rows = append(t.Rows, v.groupRow(label("Function", name).leadingTo(v.siteTarget(g.Site)), g.asLine()))
		for i, line := range g.lines {
			if limit > 0 && i > 0 && (i > limit/4 || v.isNegligible(line.Time)) {
				break
			}
			name := label("Function", v.shortLocation(line.Site)+" "+line.Construct).leadingTo(v.siteTarget(line.Site))
			name.Indent = 1
			t.Rows = append(t.Rows, v.groupRow(name, line))
		}
	}
	t.dropEmptyColumns()
	return t
}

func (v runView) groupRow(name cell, line report.Line) []cell {
	return slices.Concat([]cell{name}, v.times(line.Time, line.Largest), []cell{
		v.share(line.Time), v.mean("A step", line.EachStep), count("Calls", line.Calls+line.Uncounted()).onPageOnly(), v.mean("Kernels", line.Kernels.Time).onPageOnly(),
		v.mean("Copies", line.Transfers().Time).onPageOnly(), v.mean("MPI", line.MPI.Time).onPageOnly(), movedBy(line),
	})
}

func (v runView) fileTable(limit int) table {
	groups := v.groups(v.Files, v.FileOf)
	if len(groups) < 2 {
		return table{}
	}
	return tableOf("files", "By file", groups, limit, func(g *group) []cell {
		row := v.groupRow(label("File", v.shortLocation(g.Site)).leadingTo(v.siteTarget(g.Site)), g.asLine())
		var lines []string
		for _, line := range g.lines[:min(3, len(g.lines))] {
			if line.Line > 0 {
				lines = append(lines, strconv.FormatInt(line.Line, 10))
			}
		}
		return append(row, label("Costliest lines", listed(lines, 3)))
	})
}

// applicationTable is flat for a run that has no tree.
func (v runView) applicationTable(limit int) table {
	const id, title = "application", "Application spans"
	if len(v.SpanTree) == 0 {
		return tableOf(id, title, byTime(v.Application, v.LargestApplication), limit, v.totalRow("Span"))
	}
	type row struct {
		*report.SpanNode
		depth int
	}
	var rows []row
	var walk func([]*report.SpanNode, int)
	walk = func(nodes []*report.SpanNode, depth int) {
		for _, n := range nodes {
			rows = append(rows, row{n, depth})
			walk(n.Children, depth+1)
		}
	}
	walk(v.SpanTree, 0)
	all := len(rows)
	if limit > 0 && all > 2*limit { // the costliest stay, where their parents do
		least := slices.SortedFunc(slices.Values(rows), func(a, b row) int { return cmp.Compare(b.Time, a.Time) })[2*limit-1].Time
		open := 0
		rows = slices.DeleteFunc(rows, func(r row) bool {
			if r.depth > open {
				return true
			}
			if open = r.depth; r.Time >= least {
				open++
			}
			return r.Time < least
		})
	}
	t := tableOf(id, title, rows, 2*limit, func(r row) []cell {
		name := label("Span", r.Name).leadingTo(target{Subject: r.Name})
		name.Indent = r.depth
		return slices.Concat([]cell{name}, v.times(r.Time, r.Largest), []cell{
			v.share(r.Time).onPageOnly(), count("Count", r.Count), v.mean("Self", r.Self), v.mean("Kernels", r.Kernels), v.mean("Copies", r.Copies),
			v.mean("Runtime", r.Runtime), v.mean("MPI", r.MPI), v.mean("Host", r.Host),
		})
	})
	t.Omitted, t.Note = all-len(t.Rows), "Self is a span's time without the application spans inside it. The columns after Self divide that time up."
	return t
}

func (v runView) stepTable(limit int) table {
	if v.Steps == nil || v.Steps.Count < 2 {
		return table{}
	}
	slow := v.Steps.Slow
	for len(slow) > 1 && !v.isSlow(slow[len(slow)-1].Time) {
		slow = slow[:len(slow)-1]
	}
	t := tableOf("steps", "The slowest steps", slow, limit, func(step report.SlowStep) []cell {
		cause := label("What was different", "")
		if cause.prose = true; len(step.Different) > 0 && v.isSlow(step.Time) {
			cause.Text = v.difference(step)
		}
		return []cell{label("Step", strconv.FormatInt(step.Step, 10)).leadingTo(stepTarget(step)), duration("Time", step.Time), cause}
	})
	t.Note = fmt.Sprintf("The median of all %s steps is %s.", units.Count(v.Steps.Count), seconds(v.Steps.Median))
	if v.Steps.SlowCount > 1 {
		t.Note += fmt.Sprintf(" %s steps took at least %g times that.", units.Count(max(v.Steps.SlowCount, int64(len(slow)))), profile.SlowFactor)
	}
	if v.Steps.SlowCount > int64(len(slow)) {
		t.Note += fmt.Sprintf(" The times of only the slowest %s were saved.", units.Count(int64(len(slow))))
	}
	return t
}
