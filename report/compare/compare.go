package compare

import (
	"cmp"
	"maps"
	"math"
	"path"
	"slices"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
)

const (
	// fewestSteps is the least that have quartiles.
	fewestSteps = 4
	// Noise is at least so much of the wall time, since start-up varies too, and at most so much.
	leastNoise, mostNoise = 0.01, 0.2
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
}

// Runs compares two runs.
func Runs(before, after *report.Run) *Comparison {
	c := comparer{
		Comparison: &Comparison{Runs: Pair[Run]{describe(before), describe(after)}, WallTime: Pair[report.Duration]{before.WallTime, after.WallTime}},
		before:     before, after: after, steps: 1, sites: map[saved.Site]saved.Site{},
		onceAt: map[saved.Site]float64{}, onceIn: map[report.Key]float64{},
	}
	c.compareWallTimes()
	c.compareLines()
	c.compareVariables()
	c.compareFindings()
	return c.Comparison
}

func describe(run *report.Run) Run {
	r := Run{ID: run.ID, Service: run.Service, Start: run.Start, Ranks: run.Ranks() + run.MissingRanks, Partial: run.Partial, Report: run}
	r.Unfinished = run.Failure != nil || run.Hang != nil || slices.Contains(run.Partial, "process spans")
	if run.Steps != nil {
		r.Steps = run.Steps.Count
	}
	return r
}

func (c *comparer) compareWallTimes() {
	fair := c.WallTime.Before
	if before, after := c.before.Steps, c.after.Steps; before != nil && after != nil {
		c.steps = float64(after.Count) / float64(before.Count)
		fair += report.Duration(after.Count-before.Count) * before.Usual
		for _, part := range before.Once {
			time := c.Runs.Before.mean(part.Time, 0, 0).time
			if c.onceIn[part.Key()] += time; part.At != nil {
				c.onceAt[part.Site] += time
			}
		}
		if min(before.Count, after.Count) >= fewestSteps {
			scatter := float64(after.Count) * float64(max(before.Scatter, after.Scatter))
			c.Spread = new(report.Duration(min(max(scatter, leastNoise*float64(fair)), mostNoise*float64(fair))))
		}
	}
	c.Change = c.WallTime.After - fair
	c.Noise = c.Spread != nil && max(c.Change, -c.Change) <= *c.Spread
	c.SpeedUp = float64(max(1, fair)) / float64(max(1, c.WallTime.After))
	c.Efficiency = c.SpeedUp * float64(c.Runs.Before.Ranks) / float64(c.Runs.After.Ranks)
}

// growth is how much of the change in the number of steps something took part in: all if it runs in
// each step, and none if it runs once.
func (c *comparer) growth(before, after amount) float64 {
	if before.calls == 0 || after.calls == 0 && before.calls < float64(c.Runs.Before.Steps) {
		return 1
	}
	growth := c.steps
	if after.calls > 0 {
		growth = min(max(after.calls/before.calls, min(1, c.steps)), max(1, c.steps))
	}
	return growth - (growth-1)*min(1, before.once/max(1, before.time))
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

var activities = []struct {
	name string
	time func(report.Cost) report.Duration
}{
	{"Kernels", func(c report.Cost) report.Duration { return c.Kernels.Time }},
	{"Copies", func(c report.Cost) report.Duration { return c.Transfers().Time }},
	{"Allocating and freeing", func(c report.Cost) report.Duration { return c.Allocations.Time }},
	{"Runtime and waiting", func(c report.Cost) report.Duration { return c.Runtime }},
	{"MPI", func(c report.Cost) report.Duration { return c.MPI.Time }},
}

// HostActivity is the name in Activities of the time that no line has.
const HostActivity = "Host code"

// compareLines goes on to the host's time between them, and sums by function, call and activity.
func (c *comparer) compareLines() {
	all := Pair[[]*candidate]{c.Runs.Before.candidates(), c.Runs.After.candidates()}
	match(all, c.steps)
	costs := map[*candidate]report.Cost{}
	for i, line := range c.before.Lines {
		costs[all.Before[i]] = line.Cost
	}
	for i, line := range c.after.Lines {
		costs[all.After[i]] = line.Cost
	}

	functions, calls, sums := map[saved.Site]*Difference{}, map[string]*Difference{}, map[string]*Difference{}
	excused := c.WallTime.After - c.WallTime.Before - c.Change // by the steps, and not yet found in a line
	add := func(at point, was *saved.Site, before, after *candidate) {
		before.once = c.onceAt[before.Site]
		growth := c.growth(before.amount, after.amount)
		line := Line{at.Site, at.construct, was, difference(before.amount, after.amount, growth)}
		line.Calls.Before += c.Runs.Before.uncounted(costs[before])
		line.Calls.After += c.Runs.After.uncounted(costs[after])
		if c.Lines = append(c.Lines, line); at.construct != report.Parallel { // which is host code
			excused -= line.excused()
		}
		entry(functions, c.after.FunctionOf(at.Site)).add(line.Difference)
		if costs[before].MPI.Count+costs[after].MPI.Count > 0 {
			entry(calls, at.construct).add(line.Difference)
		}
		for _, activity := range activities {
			entry(sums, activity.name).add(difference(c.Runs.Before.mean(activity.time(costs[before]), 0, 0), c.Runs.After.mean(activity.time(costs[after]), 0, 0), growth))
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
	polling := difference(c.Runs.Before.mean(c.before.PollingTime, 0, 0), c.Runs.After.mean(c.after.PollingTime, 0, 0), 1)
	c.compareHost()
	for _, part := range c.Host {
		if part.Kind == report.Polling {
			polling.Change, excused = polling.Change-part.excused(), excused-part.excused()
		}
	}
	entry(sums, "MPI").add(polling)
	host := difference(c.Runs.Before.mean(c.before.HostTime-c.before.PollingTime, 0, 0), c.Runs.After.mean(c.after.HostTime-c.after.PollingTime, 0, 0), 1)
	host.Change -= excused
	sums[HostActivity] = &host

	c.Functions = []Line{}
	for _, site := range slices.SortedFunc(maps.Keys(functions), saved.Site.Compare) {
		c.Functions = append(c.Functions, Line{Site: site, Difference: *functions[site]})
	}
	largestFirst(c.Lines)
	largestFirst(c.Functions)
	c.MPI, c.Activities = byName(calls), byName(sums)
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

func (c *comparer) compareVariables() {
	amounts := map[string]*Pair[amount]{}
	mean := func(r Run, v report.Variable) amount { return r.mean(v.Time, v.Transfers().Count, v.Transfers().Bytes) }
	for _, v := range c.before.Variables {
		entry(amounts, v.Name).Before = mean(c.Runs.Before, v)
	}
	for _, v := range c.after.Variables {
		entry(amounts, v.Name).After = mean(c.Runs.After, v)
	}
	differences := map[string]*Difference{}
	for name, a := range amounts {
		differences[name] = new(difference(a.Before, a.After, c.growth(a.Before, a.After)))
	}
	c.Variables = byName(differences)
}

func (c *comparer) compareFindings() {
	type key struct {
		kind, variable, whom, file string
		line                       int64
		inHostCode                 bool
	}
	// A finding's site need not be that of a line, so it may also have stayed where it was.
	keyOf := func(f report.Finding, site saved.Site) key {
		return key{f.Kind, f.Variable, f.Whom, path.Base(site.File + site.Offset), max(site.Line, -site.Line), f.After != nil}
	}
	seen := map[key]*Pair[bool]{}
	for _, f := range c.before.Findings {
		entry(seen, keyOf(f, c.later(f.Site))).Before = true
	}
	for _, f := range c.after.Findings {
		entry(seen, keyOf(f, f.Site)).After = true
	}
	only := func(all []report.Finding, shared func(report.Finding) bool) []report.Finding {
		return slices.DeleteFunc(append([]report.Finding{}, all...), shared)
	}
	c.Findings.New = only(c.after.Findings, func(f report.Finding) bool { return seen[keyOf(f, f.Site)].Before })
	c.Findings.Gone = only(c.before.Findings, func(f report.Finding) bool { return seen[keyOf(f, c.later(f.Site))].After })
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
