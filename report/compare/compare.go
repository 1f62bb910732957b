package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
)

// amount is a mean over the ranks. Its time is nanoseconds, and once is the part that more steps would not repeat.
type amount struct{ time, calls, bytes, once float64 }

func (a *amount) add(other amount) {
	*a = amount{a.time + other.time, a.calls + other.calls, a.bytes + other.bytes, a.once + other.once}
}

func (r Run) mean(time report.Duration, calls, bytes int64) amount {
	ranks := float64(r.Report.Ranks())
	return amount{time: float64(time) / ranks, calls: float64(calls) / ranks, bytes: float64(bytes) / ranks}
}

// uncounted stays out of an amount, since the number of polls says nothing of the steps.
func (r Run) uncounted(cost report.Cost) int64 { return cost.Uncounted() / r.Report.Ranks() }

// comparer fills a Comparison in.
type comparer struct {
	*Comparison
	before, after *report.Run
	steps         float64                   // the later run's over the earlier's, or 1
	sites         map[saved.Site]saved.Site // the earlier run's, where the later has them
	// The earlier run's amount.once, for lines and for parts of the host's time.
	onceAt map[saved.Site]float64
	onceIn map[report.Key]float64
	// pairedLines has an empty line where a run has none.
	pairedLines []Pair[*report.Line]
}

func newComparer(sides Pair[[]*report.Run]) *comparer {
	before, after := median(sides.Before, wallTime), median(sides.After, wallTime)
	return &comparer{
		Comparison: &Comparison{Sides: sides, Runs: Pair[Run]{describe(before), describe(after)}, WallTime: Pair[report.Duration]{before.WallTime, after.WallTime}},
		before:     before, after: after, steps: 1, sites: map[saved.Site]saved.Site{},
		onceAt: map[saved.Site]float64{}, onceIn: map[report.Key]float64{},
	}
}

func isUnfinished(run *report.Run) bool {
	return run.Failure != nil || run.Hang != nil || slices.Contains(run.Partial, "process spans")
}

func describe(run *report.Run) Run {
	r := Run{ID: run.ID, Service: run.Service, Start: run.Start, Ranks: run.Ranks() + run.MissingRanks, Partial: run.Partial, Report: run}
	r.Unfinished, r.CoreWait = isUnfinished(run), run.CoreWait
	if run.Steps != nil {
		r.Steps = run.Steps.Count
	}
	return r
}

func difference(before, after amount, growth float64) Difference {
	whole := func(x float64) int64 { return int64(math.Ceil(x)) }
	return Difference{
		Pair[report.Duration]{report.Duration(before.time), report.Duration(after.time)}, report.Duration(after.time - growth*before.time),
		Pair[int64]{whole(before.calls), whole(after.calls)}, Pair[int64]{whole(before.bytes), whole(after.bytes)},
	}
}

// candidates has the lines first, in their order, and then the parallel regions.
func (r Run) candidates() (all []*candidate) {
	for _, line := range r.Report.Lines {
		all = append(all, newCandidate(point{line.Site, line.Construct}, r.mean(line.Time, line.Calls, line.Transfers().Bytes+line.MPI.Bytes)))
	}
	for _, part := range r.Report.Host {
		if part.Kind == report.Parallel {
			all = append(all, newCandidate(point{part.Site, part.Kind}, r.mean(part.Time, part.Count, 0)))
		}
	}
	return all
}

// compareLines also sums them by function and by MPI call.
func (c *comparer) compareLines() {
	all := Pair[[]*candidate]{c.Runs.Before.candidates(), c.Runs.After.candidates()}
	match(all, c.steps)
	lines := map[*candidate]*report.Line{}
	for i := range c.before.Lines {
		lines[all.Before[i]] = &c.before.Lines[i]
	}
	for i := range c.after.Lines {
		lines[all.After[i]] = &c.after.Lines[i]
	}

	functions, calls := map[saved.Site]*Difference{}, map[string]*Difference{}
	add := func(at point, was *saved.Site, before, after *candidate) {
		before.once = c.onceAt[before.Site]
		growth := c.growth(before.amount, after.amount)
		costs := Pair[*report.Line]{entry(lines, before), entry(lines, after)}
		line := Line{Site: at.Site, Construct: at.construct, Was: was, Difference: difference(before.amount, after.amount, growth)}
		line.Calls.Before += c.Runs.Before.uncounted(costs.Before.Cost)
		line.Calls.After += c.Runs.After.uncounted(costs.After.Cost)
		line.Parts = c.parts(costs, growth)
		c.Lines, c.pairedLines = append(c.Lines, line), append(c.pairedLines, costs)
		entry(functions, c.after.FunctionOf(at.Site)).add(line.Difference)
		if costs.Before.MPI.Count+costs.After.MPI.Count > 0 {
			entry(calls, at.construct).add(line.Difference)
		}
	}
	c.Lines = []Line{}
	for _, after := range all.After {
		var was *saved.Site
		if before := after.partner; before != nil && before.Site != after.Site {
			was = &before.Site
		}
		add(after.point, was, cmp.Or(after.partner, &candidate{}), after)
	}
	for _, before := range all.Before {
		if before.partner != nil {
			c.sites[before.Site] = before.partner.Site
		} else {
			add(before.point, nil, before, &candidate{})
		}
	}

	c.Functions = []Line{}
	for _, site := range slices.SortedFunc(maps.Keys(functions), saved.Site.Compare) {
		c.Functions = append(c.Functions, Line{Site: site, Difference: *functions[site]})
	}
	largestFirst(c.Lines)
	largestFirst(c.Functions)
	c.MPI = byName(calls)
}

// later returns the later run's site for one of the earlier's. A site that is gone is told from a new one on its line.
func (c *comparer) later(site saved.Site) saved.Site {
	if moved, found := c.sites[site]; found || site == (saved.Site{}) {
		return moved
	}
	site.Line = -site.Line
	return site
}

// compareHost leaves the list empty unless both runs split their host time, as files of the first release do not.
func (c *comparer) compareHost() {
	c.Host = []Host{}
	isGap := func(part report.HostPart) bool { return part.Kind != report.Parallel }
	if !slices.ContainsFunc(c.before.Host, isGap) || !slices.ContainsFunc(c.after.Host, isGap) {
		return
	}
	type key struct{ at, from, to point }
	keyOf := func(part report.HostPart, site func(saved.Site) saved.Site) key {
		mark := func(m *report.Mark) point {
			m = cmp.Or(m, &report.Mark{})
			return point{site(m.Site), m.Construct}
		}
		if part.Kind == report.Start || part.Kind == report.Exit { // the same, whatever comes first or last
			return key{at: point{construct: part.Kind}}
		}
		return key{point{site(part.Site), part.Kind}, mark(part.After), mark(part.Before)}
	}
	amounts := map[key]*Pair[amount]{}
	var keys []key
	var parts []report.HostPart
	sumOf := func(part report.HostPart, site func(saved.Site) saved.Site) *Pair[amount] {
		at := keyOf(part, site)
		if amounts[at] == nil {
			keys, parts = append(keys, at), append(parts, part)
		}
		return entry(amounts, at)
	}
	for _, part := range c.after.Host {
		sumOf(part, func(site saved.Site) saved.Site { return site }).After.add(c.Runs.After.mean(part.Time, part.Count, 0))
	}
	for _, part := range c.before.Host {
		before := c.Runs.Before.mean(part.Time, part.Count, 0)
		before.once = c.onceIn[part.Key()]
		sumOf(part, c.later).Before.add(before)
	}
	for i, part := range parts {
		a := amounts[keys[i]]
		c.Host = append(c.Host, Host{part.Kind, part.Site, part.After, part.Before, difference(a.Before, a.After, c.growth(a.Before, a.After)), part})
	}
	largestFirst(c.Host)
}

// compareVariables gives a variable one row for all its sections. The row's name has the bounds only if they never differ.
func (c *comparer) compareVariables() {
	amounts, names := map[string]*Pair[amount]{}, map[string]string{}
	sumOf := func(v report.Variable) *Pair[amount] {
		bare := withoutBounds(v.Name)
		if name, seen := names[bare]; seen && name != v.Name {
			names[bare] = bare
		} else {
			names[bare] = v.Name
		}
		return entry(amounts, bare)
	}
	mean := func(r Run, v report.Variable) amount { return r.mean(v.Time, v.Transfers().Count, v.Transfers().Bytes) }
	for _, v := range c.before.Variables {
		sumOf(v).Before.add(mean(c.Runs.Before, v))
	}
	for _, v := range c.after.Variables {
		sumOf(v).After.add(mean(c.Runs.After, v))
	}
	differences := map[string]*Difference{}
	for bare, a := range amounts {
		differences[names[bare]] = new(difference(a.Before, a.After, c.growth(a.Before, a.After)))
	}
	c.Variables = byName(differences)
}

// byName leaves out what neither run has.
func byName(differences map[string]*Difference) []Named {
	all := []Named{}
	for _, name := range slices.Sorted(maps.Keys(differences)) {
		if d := *differences[name]; d != (Difference{}) {
			all = append(all, Named{name, d})
		}
	}
	largestFirst(all)
	return all
}

func largestFirst[T interface{ size() report.Duration }](all []T) {
	slices.SortStableFunc(all, func(a, b T) int { return cmp.Compare(b.size(), a.size()) })
}
