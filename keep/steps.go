package keep

// This file chooses steps. Each rank decides by itself. A busy rank may keep every 8th step while a
// quiet rank keeps every 2nd, so every 8th step is complete on both.

import (
	"math/bits"
	"time"

	"github.com/omptel/omptel/event"
)

const (
	// maxStepSpans bounds what a busy process sends of one step.
	maxStepSpans = 10_000
	// A slow step takes this many times the usual, and at least leastSlow more.
	slowStepFactor = 2
	// If the budget allows, a slow step is kept with the step before it and the step after it.
	stepsAroundSlow = 3
	// A step that lasts longer than this goes on by windows, like a process that has no steps.
	longStep = int64(time.Minute)
)

// Step is what has been decided about one step. Events may come under it after the next has begun.
type Step struct {
	kept, slow bool
	// credit was paid for it in advance, and spans is how many were sent.
	credit, spans float64
}

// IsKept says whether the step's events are being sent.
func (s *Step) IsKept() bool { return s.kept }

// IsSlow says whether the step was forecast to be slow. Its own span is then sent, even if its events are not.
func (s *Step) IsSlow() bool { return s.slow }

type steps struct {
	// rate is the spans a second for regular steps.
	rate    float64
	current *Step
	start   int64
	// owed counts the coming steps that are kept for a slow step's sake.
	owed int
	// usual is the recent length of a step.
	usual float64
	slow  slowOnes
	// A forecast counts the events of one thread. These recent sums for one step tell how many spans
	// that comes to, with other threads and the device's work.
	events, spans float64
	lastEvents    int64
	lastDemand    int64
	// lastRepeats is that of the current step, and unforeseen says that it had no forecast.
	lastRepeats int64
	unforeseen  bool
}

func (s *steps) cover(now int64) bool { return s.current != nil && now-s.start < longStep }

func (s *steps) usualCost() float64 { return min(s.spans, maxStepSpans) }

func (s *steps) spansPerEvent() float64 { return max(1, s.spans/max(s.events, 1)) }

// cost estimates a step's spans. A step's own span counts as an event.
func (s *steps) cost(ahead event.Forecast) float64 {
	return min(float64(ahead.Events+1)*s.spansPerEvent(), maxStepSpans)
}

func (s *steps) isSlow(length int64) bool {
	return s.usual > 0 && float64(length) > max(slowStepFactor*s.usual, s.usual+float64(leastSlow))
}

// isRegular keeps a step if 2^k divides its number, and 2^k usual steps earn what it costs.
func (s *steps) isRegular(number uint64, ahead event.Forecast) bool {
	return s.cost(ahead) <= float64(uint64(1)<<bits.TrailingZeros64(number))*s.usual*1e-9*s.rate
}

// learn takes the mean of so many steps that have ended. One slow step moves the usual length little.
func (s *steps) learn(count, length, events, spans float64) {
	if s.usual == 0 {
		s.usual, s.events, s.spans = length, events, spans
		return
	}
	s.usual += (min(length, slowStepFactor*s.usual) - s.usual) * min(count/8, 1)
	weight := min(count/32, 1)
	s.events, s.spans = s.events+(events-s.events)*weight, s.spans+(spans-s.spans)*weight
}

// BeginStep decides on a step before its events come. The state must last until EndStep.
func (c *Chooser) BeginStep(state *Step, scope *event.Scope) {
	s := &c.steps
	ahead := scope.Forecast
	if len(ahead) == 0 {
		ahead = []event.Forecast{{Events: max(int64(s.events)-1, 0)}}
	}
	if s.current != nil && s.lastEvents > 0 {
		events, spans := float64(s.lastEvents), float64(c.demand.total-s.lastDemand)
		if s.unforeseen {
			events = spans / s.spansPerEvent()
		}
		s.learn(1, float64(scope.Start-s.start), events, spans)
	}
	// The spans of steps that were added up count when those end, which is after this one has begun.
	s.current, s.start, s.lastEvents, s.lastDemand = state, scope.Start, ahead[0].Events+1, c.demand.total+s.lastRepeats
	s.lastRepeats, s.unforeseen = scope.Repeats, len(scope.Forecast) == 0
	*state, c.windows.inUse = Step{}, false
	if scope.Repeats > 0 {
		s.lastEvents = 0 // RepeatedSteps has their lengths
		return
	}
	if c.budget.rate > 0 {
		c.demand.add(0, scope.Start)
		c.budget.earn(scope.Start + ahead[0].Length)
	}
	owed := s.owed > 0
	s.owed = max(s.owed-1, 0)
	if state.kept = !c.Closed && !c.IsBusy(); state.kept || c.Closed || c.options.SlowOnly {
		return
	}
	if cost := s.cost(ahead[0]); c.payForSlow(ahead, owed) ||
		(owed || ahead[0].IsAmongLast || s.isRegular(scope.Step, ahead[0])) && c.budget.pay(cost, 0) {
		state.kept, state.credit = true, cost
	}
	if state.slow = s.isSlow(ahead[0].Length); state.slow {
		s.slow.note(ahead[0].Length)
	}
}

// payForSlow pays for the first of the steps ahead, if it is slow or the next one is.
func (c *Chooser) payForSlow(ahead []event.Forecast, owed bool) bool {
	s := &c.steps
	reserve := func(slow event.Forecast) float64 {
		if s.slow.isAmongWorst(slow.Length) {
			return s.usualCost()
		}
		return s.usualCost() + c.reserveForWorst()
	}
	cost := s.cost(ahead[0])
	if len(ahead) > 1 && s.isSlow(ahead[1].Length) {
		c.budget.earn(s.start + ahead[0].Length + ahead[1].Length)
		if c.budget.pay(cost, s.cost(ahead[1])+cost+reserve(ahead[1])) {
			s.owed = stepsAroundSlow - 1
			return true
		}
	}
	return !owed && s.isSlow(ahead[0].Length) && c.budget.pay(cost, reserve(ahead[0]))
}

// payInStep gives up the rest of a step that has become too costly.
func (c *Chooser) payInStep(step *Step, spans float64) bool {
	due := max(spans-step.credit, 0)
	if step.kept = (step.spans < maxStepSpans || !c.IsBusy()) && (due == 0 || c.budget.pay(due, 0)); step.kept {
		step.credit, step.spans = step.credit-(spans-due), step.spans+spans
	}
	return step.kept
}

// EndStep comes after all the step's events, and gives back what was paid too much. It says whether
// no other step has begun since.
func (c *Chooser) EndStep(step *Step) (isLast bool) {
	c.budget.balance, step.credit = c.budget.balance+step.credit, 0
	if isLast = step == c.steps.current; isLast {
		c.steps = steps{rate: c.steps.rate}
	}
	return isLast
}

// RepeatedSteps takes the lengths of steps that were added up.
func (c *Chooser) RepeatedSteps(lengths []int64) {
	var sum int64
	for _, length := range lengths {
		sum += length
	}
	s, count := &c.steps, float64(len(lengths))
	s.learn(count, float64(sum)/count, s.events, s.spans)
}

// QuietSteps says how many of the steps ahead are sure not to be kept. The first has this number.
func (c *Chooser) QuietSteps(number uint64, ahead []event.Forecast) int {
	s := &c.steps
	if !c.Closed && (!c.IsBusy() || s.owed > 0) {
		return 0
	}
	for i := range len(ahead) - 1 {
		if s.isSlow(ahead[i].Length) || s.isSlow(ahead[i+1].Length) || ahead[i].IsAmongLast || s.isRegular(number+uint64(i), ahead[i]) {
			return i
		}
	}
	return max(len(ahead)-1, 0)
}
