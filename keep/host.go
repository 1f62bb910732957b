package keep

// This file chooses the stretches of host code that get a span. No sum stands for the others, and they are no
// demand on the rate, so they never make a process fold.

import "time"

const (
	// A run is short while it is younger than this and still at its first spans.
	shortRun = int64(10 * time.Second)
	// In a short run, only a stall of at least this length gets a span. A busy machine's pauses are shorter.
	leastStall = int64(200 * time.Millisecond)
)

// JudgeHostCode is Judge for a long stretch of host code. One that is usual gets a span only where all around it is
// sent, and only from what the budget can spare. A stall is paid for like any slow event.
func (c *Chooser) JudgeHostCode(e *Candidate) (Verdict, Window) {
	took, spans := e.End-e.Start, float64(e.Spans+e.Parents)
	isStall := e.IsSlow() || e.Step != nil && c.steps.usual > 0 && float64(took) > slowStepFactor*c.steps.usual
	if isShort := c.KeepsAll() && e.End-c.options.Start < shortRun; c.Closed || isShort && (!isStall || took < leastStall) {
		return Fold, Window{}
	}
	if c.budget.rate == 0 {
		return Whole, Window{}
	}
	c.budget.earn(e.End)
	var reserve float64
	switch {
	case isStall:
	case c.IsBusy():
		reserve = c.reserve(e.End) + c.reserveForWorst()
	default: // the rest of the first spans, and the second by which a process may run ahead of its rate
		reserve = float64(max(FirstSpans-c.demand.total, 0)) + c.budget.rate + c.reserveForWorst()
	}
	verdict, in := c.judgeByPlace(e, 0)
	switch {
	case verdict != Fold && c.budget.pay(spans, reserve):
		return verdict, in
	case e.IsSlow() && c.affordsAlone(e, spans):
		return Alone, in
	}
	return Fold, Window{}
}
