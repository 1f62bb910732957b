package compare

// This file allows for runs with different numbers of steps.

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/report"
)

const (
	// fewestSteps is the least that have quartiles.
	fewestSteps = 4
	// Noise is at least so much of the wall time, since start-up varies too, and at most so much.
	leastNoise, mostNoise = 0.01, 0.2
	// What makes more steps slow than this is a part of the loop, as regular output is, and no stall.
	mostStalls = 3
)

// repeating returns the steps that a longer run would have more of. That leaves out the first and the
// last, which hold warm-up and output, and stalls, which take twice as long as all but a few others.
func repeating(all []report.StepTime) []report.StepTime {
	byTime := func(a, b report.StepTime) int { return cmp.Compare(b.Time, a.Time) }
	if len(all) < 3 {
		return slices.SortedFunc(slices.Values(all), byTime)[len(all)-1:]
	}
	inner := slices.SortedFunc(slices.Values(all[1:len(all)-1]), byTime)
	usual := inner[min(mostStalls, (len(inner)-1)/2)].Time
	return slices.DeleteFunc(inner, func(step report.StepTime) bool { return step.Time > 2*usual })
}

func hasTimes(steps *report.Steps) bool { return steps != nil && len(steps.Times) > 0 }

// compareWallTimes extends or cuts the earlier run to the later one's number of steps.
func (c *comparer) compareWallTimes() {
	fair := c.WallTime.Before
	if before, after := c.before.Steps, c.after.Steps; hasTimes(before) && hasTimes(after) {
		c.steps = float64(after.Count) / float64(before.Count)
		usual := repeating(before.Times)
		var sum report.Duration
		for _, step := range usual {
			sum += step.Time
		}
		fair += report.Duration(after.Count-before.Count) * (sum / report.Duration(len(usual)))
		c.noteWhatRanOnce(before.Extra, usual)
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

// noteWhatRanOnce books the extra time of the steps that are not usual to its lines and gaps.
func (c *comparer) noteWhatRanOnce(extras []report.Difference, usual []report.StepTime) {
	for _, extra := range extras {
		if slices.ContainsFunc(usual, func(s report.StepTime) bool { return s.Step <= extra.Step && extra.Step < s.Step+s.Count }) {
			continue
		}
		time := c.Runs.Before.mean(extra.Time, 0, 0).time
		c.onceIn[extra.Key()] += time
		if extra.At != nil {
			c.onceAt[extra.Site] += time
		}
	}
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
