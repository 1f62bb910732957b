package spans

import (
	"math"
	"math/bits"
)

// This file chooses the steps that a process keeps whole when it exceeds its rate. Ranks do not
// talk, so each rule is one by which a busier rank's choice lies within a quieter one's.

const (
	// maxStepSpans bounds what is sent, and what is held back, of one step.
	maxStepSpans = 10_000
	// A slow step takes twice the usual time, and at least minOutlier more.
	slowFactor = 2
	// Each slow step that is kept raises the bar for the next by this factor, until the rate has
	// paid for it. So noise cannot crowd out a step that is much slower still.
	barGrowth = 1.5
)

// fate is what becomes of a step's events.
type fate uint8

const (
	folded fate = iota
	kept
	// undecided holds them back: the step, or the next, may yet turn out slow.
	undecided
)

// step is the state of one step. It outlives its scope for as long as it is undecided.
type step struct {
	fate  fate
	spans int // that were sent or held
	held  *held
	// longest is the offload region that took the most time, of those that were sent.
	longest landmark
}

// mark is the demand when a step began.
type mark struct {
	step         uint64
	time, demand int64
}

// stepChooser judges steps by their numbers and times alone.
type stepChooser struct {
	budget *budget
	// marks[k] is of the last step whose number 2^k divides.
	marks [64]mark
	// usual and slowest are times of steps, and debt counts the slow ones that are not paid for.
	usual, slowest, debt float64
	// spans is what a step has lately taken.
	spans float64
}

// keepsByRule keeps every 2^k-th step, with the least k at which one step's spans fit into the
// rate for 2^k steps. All ranks measure that over the same steps.
func (c *stepChooser) keepsByRule(number uint64, now int64) bool {
	here, k := mark{number, now, c.budget.demand}, bits.TrailingZeros64(number)
	if c.marks[0].step == 0 {
		for i := range c.marks {
			c.marks[i] = here
		}
		return false
	}
	from := c.marks[k]
	c.spans += (min(float64(here.demand-c.marks[0].demand), maxStepSpans) - c.spans) / 4
	for i := range c.marks[:k+1] {
		c.marks[i] = here
	}
	spans := min(float64(here.demand-from.demand)/float64(number-from.step), maxStepSpans)
	return !c.budget.outliersOnly && spans <= burstShare*c.budget.rate*float64(now-from.time)*1e-9
}

// isSlow may be asked before the step has ended.
func (c *stepChooser) isSlow(duration int64) bool {
	took := float64(duration)
	bar := max(slowFactor*c.usual, c.usual+float64(minOutlier))
	return c.usual > 0 && took > bar && (took > barGrowth*c.slowest || took > bar*math.Pow(barGrowth, c.debt))
}

// ended takes each step's time. One slow step moves the usual time little.
func (c *stepChooser) ended(duration int64) {
	took := float64(duration)
	if c.usual == 0 { // the first pays for loading and compiling, and sets no record
		c.usual = took
		return
	}
	c.usual += (min(took, slowFactor*c.usual) - c.usual) / 8
	c.slowest = max(c.slowest, took)
	const stepsKept = 3
	c.debt = max(0, c.debt-took*1e-9*slowStepShare*c.budget.rate/(stepsKept*max(c.spans, 1)))
}
