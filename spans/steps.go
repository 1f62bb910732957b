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
	// A slow step is kept with the one before and the one after.
	stepsKept = 3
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

// mark is the demand when a step began, by the chooser's clock.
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
	// clock adds up the steps' times as far as the bar. The rest pays for the slow steps themselves.
	clock int64
}

// keepsByRule keeps every 2^k-th step, with the least k at which one step's spans fit into the
// rate for 2^k steps. All ranks measure that over the same steps.
func (c *stepChooser) keepsByRule(number uint64) bool {
	here, k := mark{number, c.clock, c.budget.demand}, bits.TrailingZeros64(number)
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
	return !c.budget.outliersOnly && spans <= burstShare*c.budget.rate*float64(here.time-from.time)*1e-9
}

// bar is the time past which a step is slow while there is no debt.
func (c *stepChooser) bar() float64 { return max(slowFactor*c.usual, c.usual+float64(minOutlier)) }

// earned is how many spans a step's time gives to slow steps.
func (c *stepChooser) earned(took float64) float64 {
	return (slowStepShare*took + burstShare*max(took-c.bar(), 0)) * 1e-9 * c.budget.rate
}

func (c *stepChooser) debtOf(spans float64) float64 { return spans / (stepsKept * max(c.spans, 1)) }

// affordsAlone charges for a slow step whose time pays for its spans, though not for its neighbours'.
func (c *stepChooser) affordsAlone(duration int64, spans int) bool {
	took := float64(duration)
	affords := c.usual > 0 && took > c.bar() && float64(spans) <= c.earned(took)
	if affords {
		c.debt += c.debtOf(float64(spans))
	}
	return affords
}

// isSlow may be asked before the step has ended.
func (c *stepChooser) isSlow(duration int64) bool {
	took, bar := float64(duration), c.bar()
	return c.usual > 0 && took > bar && (took > barGrowth*c.slowest || took > bar*math.Pow(barGrowth, c.debt))
}

// ended takes each step's time. One slow step moves the usual time little.
func (c *stepChooser) ended(duration int64) {
	took := float64(duration)
	if c.usual == 0 { // the first pays for loading and compiling, and sets no record
		c.usual, c.clock = took, c.clock+duration
		return
	}
	c.clock += int64(min(took, c.bar()))
	c.debt = max(0, c.debt-c.debtOf(c.earned(took)))
	c.usual += (min(took, slowFactor*c.usual) - c.usual) / 8
	c.slowest = max(c.slowest, took)
}
