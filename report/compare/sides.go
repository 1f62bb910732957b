package compare

// This file compares several runs on each side.

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"github.com/omptel/omptel/report"
)

// FewestRuns is what the U test needs on each side to call any change real.
const FewestRuns = 4

// Runs compares two runs.
func Runs(before, after *report.Run) *Comparison {
	return Sides([]*report.Run{before}, []*report.Run{after})
}

// Sides compares one or more runs with one or more others. The lists of changes are those between
// the runs with each side's median wall time.
func Sides(before, after []*report.Run) *Comparison {
	c := newComparer(Pair[[]*report.Run]{before, after})
	c.SameRun = SameRun(c.before, c.after)
	c.DifferentPrograms = slices.ContainsFunc(slices.Concat(before, after), func(run *report.Run) bool { return !sameProgram(c.before, run) })
	c.StarvedDifferently = starvedDifferently(c.before, c.after)
	c.compareWallTimes()
	if len(before)+len(after) > 2 {
		c.testWallTimes()
	}
	c.compareLines()
	c.compareHost()
	c.compareActivities()
	c.compareTotals()
	c.compareCallers()
	c.compareVariables()
	c.compareFindings()
	return c.Comparison
}

// starvedDifferently says that a run was starved, and that the fractions of their time for which the runs waited for
// cores differ by more than 0.05. Equal fractions stretch both runs alike, and so explain no change.
func starvedDifferently(before, after *report.Run) bool {
	waited := func(run *report.Run) float64 { return float64(run.CoreWait) / float64(max(1, run.WallTime)) }
	return (isStarved(before) || isStarved(after)) && math.Abs(waited(before)-waited(after)) > 0.05
}

func isStarved(run *report.Run) bool {
	return slices.ContainsFunc(run.Findings, func(f report.Finding) bool { return f.Kind == report.Starved })
}

func wallTime(run *report.Run) int64 { return int64(run.WallTime) }

// median returns the run in the middle, or of two there the one with less.
func median(runs []*report.Run, of func(*report.Run) int64) *report.Run {
	sorted := slices.SortedStableFunc(slices.Values(runs), func(a, b *report.Run) int { return cmp.Compare(of(a), of(b)) })
	return sorted[(len(sorted)-1)/2]
}

// testWallTimes lets the Mann-Whitney U test say what is noise. Several runs show the noise between
// runs, of which the steps of one run give only a hint.
func (c *comparer) testWallTimes() {
	sample := func(runs []*report.Run, shift report.Duration) *benchmath.Sample {
		var times []float64
		for _, run := range runs {
			times = append(times, float64(run.WallTime+shift))
		}
		return benchmath.NewSample(times, &benchmath.DefaultThresholds)
	}
	test, after := benchmath.AssumeNothing, sample(c.Sides.After, 0)
	forSteps := c.WallTime.After - c.WallTime.Before - c.Change
	fair, raw := test.Compare(sample(c.Sides.Before, forSteps), after), test.Compare(sample(c.Sides.Before, 0), after)
	c.Test = &Test{Runs: Pair[int]{fair.N1, fair.N2}, P: fair.P, wallTimesDiffer: raw.P <= raw.Alpha}
	c.Noise, c.Spread = c.Test.HasEnoughRuns() && fair.P > fair.Alpha, nil
}
