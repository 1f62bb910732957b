package keep

import (
	"math"
	"time"

	"github.com/omptel/omptel/event"
)

const (
	// A slow event takes this many times the mean of its kind at its site, and at least leastSlow.
	slowEventFactor = 10
	leastSlow       = int64(100 * time.Microsecond)
	// An ordinary slow event must leave at least so many spans in the budget for the worst slow events.
	leastForWorst = 50
	// With SlowOnly, the budget earns some 400 spans a day, and begins with slowOnlySpans more.
	slowOnlyRate, slowOnlySpans = 0.004, 1000
)

// Options describe one process.
type Options struct {
	// Rate is this process's spans a second, or 0 for no limit.
	Rate float64
	// SlowOnly keeps only what is slow or fails after the first spans, whatever the Rate.
	SlowOnly bool
	// HasPeers says that other ranks choose too, and should choose the same.
	HasPeers bool
	Start    int64
}

// Verdict is what becomes of one event.
type Verdict uint8

// The verdicts.
const (
	// Fold only adds the event to the sums.
	Fold Verdict = iota
	// Alone sends the event without its surroundings, and so without links to messages.
	Alone
	// Whole sends the event, as part of a step or window that is sent whole.
	Whole
)

// Candidate is an event that could be sent.
type Candidate struct {
	// Its End includes a kernel that outlives its region.
	event.Timing
	// Spans is how many the event makes itself. Parents counts the enclosing spans that would have to be
	// sent with it, and Paid says that its own span was paid for as such a parent.
	Spans, Parents int
	Paid           bool
	// Usual is the mean length of the earlier events like it, or 0 if that is not known yet.
	Usual  int64
	Failed bool
	// KnownSlow marks the span of a step that was found to be slow before its events were decoded.
	KnownSlow bool
	// Promised says that the program has the span's id, or died inside it. It is sent even if it cannot be paid for.
	Promised bool
	// Step is the step that the event is in, or nil.
	Step *Step
}

// IsSlow says whether the event took far longer than others like it.
func (e *Candidate) IsSlow() bool {
	took := e.End - e.Start
	return e.Repeats == 0 && e.Usual > 0 && took >= leastSlow && took/slowEventFactor > e.Usual
}

// Chooser judges the events of one process, in the order in which they end.
type Chooser struct {
	// Closed keeps nothing but what was promised. It is for a disk that is nearly full.
	Closed bool

	options    Options
	budget     budget
	demand     demand
	steps      steps
	windows    windows
	slowEvents slowOnes
}

// New returns a Chooser with the first spans in its budget.
func New(o Options) *Chooser {
	c := &Chooser{options: o, budget: budget{rate: o.Rate, balance: FirstSpans, earnedUntil: o.Start}}
	regular := regularShare * o.Rate
	if o.SlowOnly {
		c.budget.rate, c.budget.balance, regular = slowOnlyRate, FirstSpans+slowOnlySpans, 0
	}
	c.demand = demand{rate: c.budget.rate, at: o.Start}
	c.steps.rate, c.windows = regular, newWindows(regular, o.HasPeers, o.Start)
	return c
}

// KeepsAll says that the process has no limit, or is still at its first spans.
func (c *Chooser) KeepsAll() bool { return c.budget.rate == 0 || c.demand.total <= FirstSpans }

// IsBusy says that the process makes more spans than it may send.
func (c *Chooser) IsBusy() bool { return !c.KeepsAll() && (c.demand.high || c.options.SlowOnly) }

// Judge decides on an event, and pays for it. It also gives the window of time in which the event
// began, where the process goes by windows.
func (c *Chooser) Judge(e *Candidate) (verdict Verdict, in Window) {
	spans := float64(e.Spans + e.Parents)
	if e.Paid {
		spans = 0
	}
	if c.budget.rate > 0 {
		c.demand.add(int64(e.Spans)*e.Times(), e.End)
		c.budget.earn(e.End)
	}
	verdict, in = c.judgeByPlace(e, spans)
	if verdict == Fold && e.Repeats == 0 && c.affordsAlone(e, spans) {
		verdict = Alone
	}
	if e.IsSlow() && c.IsBusy() {
		c.slowEvents.note(e.End - e.Start)
	}
	return verdict, in
}

// PayForFirst pays for a span as the span begins, if it is among the process's first spans. Such a span
// may last for the whole run, and by its end the budget may be empty.
func (c *Chooser) PayForFirst() bool {
	return c.budget.rate > 0 && !c.Closed && c.payAsFirst(1)
}

func (c *Chooser) payAsFirst(spans float64) bool {
	return c.KeepsAll() && !c.windows.inUse && c.budget.pay(spans, 0)
}

// judgeByPlace keeps the first spans, and what is in a kept step or window.
func (c *Chooser) judgeByPlace(e *Candidate, spans float64) (Verdict, Window) {
	open, step := e.Repeats == 0 && !c.Closed, e.Step
	inSteps := c.steps.cover(e.Start)
	if step == nil && inSteps {
		step = c.steps.current
	}
	switch {
	case open && c.budget.rate == 0,
		open && step != nil && step.kept && c.payInStep(step, spans),
		open && c.payAsFirst(spans):
		return Whole, Window{}
	case inSteps || c.budget.rate == 0:
		return Fold, Window{}
	}
	return c.judgeInWindow(e.Start, spans, open)
}

func (c *Chooser) affordsAlone(e *Candidate, spans float64) bool {
	switch {
	case e.Paid:
		return true
	case e.Promised:
		c.budget.pay(spans, c.reserve(e.End)+c.reserveForWorst()) // a debt would crowd out all that is slow
		return true
	case c.Closed:
		return false
	case e.Failed || e.KnownSlow:
		return c.budget.pay(spans+1, 0) // the extra span is the root of a window that the event may open
	case e.IsSlow() && c.slowEvents.isAmongWorst(e.End-e.Start):
		return c.budget.pay(spans+1, c.reserve(e.End)/2)
	// A site's first events have nothing to be compared with, so a long one counts as slow.
	case e.IsSlow(), e.Usual == 0 && e.End-e.Start >= leastSlow && !c.options.SlowOnly:
		return c.budget.pay(spans+1, c.reserve(e.End)+c.reserveForWorst())
	}
	return false
}

// reserve is how many spans must stay in the budget for the next regular step or window.
func (c *Chooser) reserve(now int64) float64 {
	if c.steps.cover(now) && !c.options.SlowOnly {
		return c.steps.usualCost()
	}
	return c.windows.earnedInPeriod(now)
}

func (c *Chooser) reserveForWorst() float64 {
	return max(leastForWorst, stepsAroundSlow*c.steps.usualCost())
}

// QuietUntil returns the time before which only what is slow would be kept, unless a step begins.
func (c *Chooser) QuietUntil(now int64) int64 {
	switch {
	case c.Closed:
		return math.MaxInt64
	case !c.IsBusy():
		return now
	case !c.steps.cover(now):
		return c.quietUntilWindow(now)
	case c.steps.current.kept:
		return now
	}
	return c.steps.start + longStep
}
