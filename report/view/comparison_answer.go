package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/compare"
	"github.com/omptel/omptel/text/units"
)

// cause is a line or a part of the host's time.
type cause struct {
	where string
	compare.Difference
}

// answer gives the verdict and its causes, a paragraph each.
func (v comparisonView) answer() []string {
	return slices.DeleteFunc([]string{v.verdict(), v.explanation(), v.scaling(), v.basis()}, func(text string) bool { return text == "" })
}

func (v comparisonView) verdict() string {
	text := fmt.Sprintf("The wall time went from %s to %s", seconds(v.WallTime.Before), seconds(v.WallTime.After))
	if v.Test != nil {
		text = fmt.Sprintf("Over %d earlier and %d later runs, the median wall time went from %s to %s",
			v.Test.Runs.Before, v.Test.Runs.After, seconds(v.WallTime.Before), seconds(v.WallTime.After))
	}
	if raw := v.WallTime.After - v.WallTime.Before; raw != v.Change {
		text += fmt.Sprintf(", but the number of steps also went from %s to %s. With the same number of steps, the earlier run would have taken %s",
			units.Count(v.Runs.Before.Steps), units.Count(v.Runs.After.Steps), seconds(v.WallTime.After-v.Change))
	}
	if v.unfinished() {
		return text + ". One of the runs did not finish, so these times say little about speed."
	}
	switch change := 1/v.SpeedUp - 1; {
	case v.Noise && v.Test != nil:
		return text + fmt.Sprintf(". The difference, %s, may be noise: a Mann-Whitney U test cannot tell it from chance (p = %.2f).", signed(v.Change), v.Test.P)
	case v.Noise:
		return text + fmt.Sprintf(". The difference, %s, may be noise: the steps' times vary enough to explain up to %s.", signed(v.Change), seconds(*v.Spread))
	case change > 0:
		text += fmt.Sprintf(": the later run is slower by %s, or %s.", seconds(v.Change), units.Percent(change))
	default:
		text += fmt.Sprintf(": the later run is faster by %s, a speed-up of %.2f.", seconds(-v.Change), v.SpeedUp)
	}
	switch {
	case v.Test != nil && v.Test.HasEnoughRuns():
		text += fmt.Sprintf(" A Mann-Whitney U test says that the change is unlikely to be chance (p = %.2g).", v.Test.P)
	case v.Test != nil || v.Spread == nil && v.SpeedUp > 0.5 && v.SpeedUp < 2:
		text += fmt.Sprintf(" That may be noise. To find out, trace each version %d or more times and use `--last N`.", compare.FewestRuns)
	}
	return text
}

func (v comparisonView) unfinished() bool { return v.Runs.Before.Unfinished || v.Runs.After.Unfinished }

func (v comparisonView) causes() (all []cause) {
	for _, line := range v.Lines {
		all = append(all, v.causesOn(line)...)
	}
	for _, part := range v.Host {
		where := part.Part.DescribeWith(v.after.shortLocation)
		if part.Kind == report.Parallel { // a line too
			continue
		} else if part.Kind != report.Polling && part.Kind != report.Other {
			where = "in host code " + where
		}
		all = append(all, cause{where, part.Difference})
	}
	if at := slices.IndexFunc(v.Activities, func(a compare.Named) bool { return a.Name == compare.HostActivity }); at >= 0 && len(v.Host) == 0 {
		all = append(all, cause{"in host code", v.Activities[at].Difference})
	}
	return all
}

// causesOn tells a line's kernel from its copies, as one may lose time while the other gains. Parts that
// were timed by different clocks cannot be compared.
func (v comparisonView) causesOn(line compare.Line) (all []cause) {
	mark := report.Mark{Site: line.Site, Construct: line.Construct}
	whole := mark.Describe(v.after.shortLocation)
	if line.Function != "" {
		whole += " (" + line.Function + ")"
	}
	if len(line.Parts) == 0 || v.before.TimeSource != v.after.TimeSource {
		return []cause{{"in " + whole, line.Difference}}
	}
	for _, part := range line.Parts {
		what := map[string]string{
			compare.CopyActivity:       "the copies for ",
			compare.AllocationActivity: "allocating and freeing for ",
			compare.RuntimeActivity:    "the runtime's own work for ",
		}[part.Name]
		all = append(all, cause{"in " + what + whole, part.Difference})
	}
	return all
}

// explanation names up to three causes, each of at least a tenth of the change, and the largest against it.
func (v comparisonView) explanation() string {
	if v.Noise || v.unfinished() {
		return ""
	}
	along := func(c cause) report.Duration { return c.Change * report.Duration(cmp.Compare(v.Change, 0)) }
	causes := v.causes()
	slices.SortStableFunc(causes, func(a, b cause) int { return cmp.Compare(along(b), along(a)) })
	least := max(v.Change, -v.Change, 10) / 10
	var named []string
	for _, c := range causes[:min(len(causes), 3)] {
		if along(c) >= least {
			named = append(named, seconds(along(c))+" "+c.where)
		}
	}
	if len(named) == 0 {
		return "No single line accounts for a tenth of the change."
	}
	did, against := "lost", "saved"
	if v.Change < 0 {
		did, against = against, did
	}
	text := fmt.Sprintf("It %s %s.", did, listed(named, len(named)))
	if last := causes[len(causes)-1]; -along(last) >= least {
		text += fmt.Sprintf(" It %s %s %s.", against, seconds(-along(last)), last.where)
	}
	if len(v.Callers) > 0 && strings.Contains(v.Callers[0].Name, compare.CallArrow) {
		if top := v.Callers[0]; along(cause{Difference: top.Difference}) >= least {
			text += fmt.Sprintf(" By caller, it %s most under `%s`.", did, top.Name)
		}
	}
	return text
}

func (v comparisonView) scaling() string {
	before, after := v.Runs.Before.Ranks, v.Runs.After.Ranks
	if before == after || v.unfinished() {
		return ""
	}
	text := fmt.Sprintf("From %s to %s the speed-up is %.2f, a parallel efficiency of %s. If the problem grew in proportion to the ranks, the efficiency is %s.",
		units.Plural(before, "rank", "ranks"), units.Count(after), v.SpeedUp, units.Percent(v.Efficiency), units.Percent(v.SpeedUp))
	if causes := v.causes(); after > before && v.Efficiency < 0.95 && len(causes) > 0 {
		excess := func(c cause) report.Duration {
			return c.After - report.Duration(float64(c.After-c.Change)*float64(before)/float64(after))
		}
		worst := slices.MaxFunc(causes, func(a, b cause) int { return cmp.Compare(excess(a), excess(b)) })
		text += fmt.Sprintf(" The time %s scales worst: it is %s longer than with ideal scaling.", worst.where, seconds(max(0, excess(worst))))
	}
	return text
}

func (v comparisonView) basis() string {
	var sentences []string
	if max(v.Runs.Before.Ranks, v.Runs.After.Ranks) > 1 {
		sentences = append(sentences, "The table of totals has sums over the ranks, and all other figures are means over the ranks.")
	}
	if v.WallTime.After-v.WallTime.Before != v.Change {
		sentences = append(sentences, "The changes below are adjusted for the different numbers of steps.")
		if v.Runs.Before.Steps < 3 {
			sentences = append(sentences, "The earlier run has too few steps to tell repeated work from work that runs once, so the adjustment may be far off.")
		}
	}
	if v.before.TimeSource != v.after.TimeSource {
		sentences = append(sentences, "Kernels and copies were timed by the device in one run and at least partly by the host in the other, "+
			"so compare the total time of each line and not its parts.")
	}
	return strings.Join(sentences, " ")
}

// doubts are the reasons not to trust the comparison as a whole.
func (v comparisonView) doubts() (all []string) {
	if v.SameRun {
		all = append(all, "Both sides are the same run.")
	}
	if v.StarvedDifferently {
		all = append(all, fmt.Sprintf("The earlier run waited %s for free cores, and the later run waited %s. "+
			"A change in time may come from that, and not from the program. Counts and bytes are not affected.",
			seconds(v.Runs.Before.CoreWait), seconds(v.Runs.After.CoreWait)))
	}
	if v.DifferentPrograms {
		all = append(all, "The runs seem to be of different programs: they share few source files, functions and variables.")
	}
	return all
}
