package profile

// This file follows where the steps come from. Of the loops that are found one after another, the
// profile describes the one that ran longest.

import (
	"cmp"
	"slices"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

// A loop that was found may be only one that reads the input or writes the results. It is not the main loop
// if the run goes on after it for afterLoopFactor times as long, or if another loop, in which no steps were
// found, runs for otherLoopFactor times as long. Times under leastOutsideLoop do not count.
const afterLoopFactor, otherLoopFactor, leastOutsideLoop = 20, 2, int64(time.Second)

// BeginSteps takes what begins the steps from now on, and the starts of those that it has begun already.
func (r *Recorder) BeginSteps(origin event.StepOrigin, starts []int64) {
	s := &r.timeline.steps
	s.origin = origin
	for i, start := range starts {
		if i > 0 {
			s.record(s.number, start-s.start)
		}
		s.begin(uint64(i+1), start, false)
		s.isCounted = start < r.countedUntil
	}
	s.undivided = s.count
	if len(starts) > 0 && r.timeline.finalized >= s.start {
		r.timeline.endLastStep(r.timeline.finalized)
	}
}

// EndSteps says when a loop that was found has ended. With 0, that loop was a mistake.
func (r *Recorder) EndSteps(ended int64) {
	t := &r.timeline
	if ended != 0 {
		finished := t.steps
		finished.closeLoop(ended)
		for i, b := range finished.untraced {
			pool.At(&r.untraced, i).add(b.count, b.time)
		}
		if r.longest == nil || finished.length() > r.longest.length() {
			r.longest = &finished
		}
	}
	t.steps = steps{}
	for _, sum := range t.tallies {
		sum.inSteps = stepTally{}
	}
	t.rest.inSteps = stepTally{}
}

// ForgetSteps drops the loops that have ended.
func (r *Recorder) ForgetSteps() { r.longest, r.untraced = nil, nil }

// TakeUntraced gives the steps that were no scopes and have ended since the last call, in groups of nearly equal ones.
// The steps of a loop that has proved a mistake meanwhile are left out.
func (r *Recorder) TakeUntraced(add func(count, time int64)) {
	s := &r.timeline.steps
	for _, buckets := range [][]bucket{r.untraced, s.untraced} {
		for _, b := range buckets {
			if b.count > 0 {
				add(b.count, b.time)
			}
		}
		clear(buckets)
	}
	r.countedUntil = max(r.countedUntil, s.lastStart)
}

// SkipToStep says that the open step was really several even ones, after which the one with this number has begun.
func (r *Recorder) SkipToStep(number uint64, start int64) {
	s := &r.timeline.steps
	skipped := int64(number - s.number)
	s.recordEven(s.number, skipped, start-s.start)
	s.begin(number, start, false)
	// What is left of each part, once the skipped steps have had their usual share, is the new step's.
	for _, t := range s.touched {
		own := &t.inSteps
		usual := float64(own.all-own.latest) / float64(max(s.count-skipped-s.undivided, 1))
		own.latest = max(own.latest-int64(usual*float64(skipped)), 0)
	}
}

// EvenSteps counts steps that were added up, and of which only the time of all together is known.
func (r *Recorder) EvenSteps(first uint64, count, time int64) {
	r.timeline.steps.recordEven(first, count, time)
}

// UntracedStep begins a step, whether or not it is a scope. Summed says that it stands for many.
func (r *Recorder) UntracedStep(number uint64, start int64, summed bool) {
	r.timeline.endStep(start)
	r.timeline.steps.begin(number, start, summed)
}

// closeLoop ends the last step, whose parts include what came after it, and keeps what the slow steps are compared with.
func (s *steps) closeLoop(ended int64) {
	if s.start != 0 && !s.summed {
		s.record(s.number, max(0, s.endOfLast(ended)-s.start))
	}
	s.start, s.inAll = 0, map[*tally]int64{}
	for _, slow := range s.slowest {
		for _, part := range slow.parts {
			s.inAll[part.tally] = part.inSteps.all
		}
	}
}

// endOfLast keeps what follows a loop that was found from making its last step a slow one. Nothing marks
// where such a step ends, so it counts as no longer than the median.
func (s *steps) endOfLast(latest int64) int64 {
	if s.origin.Loop == 0 || s.count == 0 {
		return latest
	}
	return min(latest, s.start+s.nth(s.count/2))
}

// FoundSteps counts the steps of the main loop, if that was found, and is otherwise 0.
func (r *Recorder) FoundSteps(now int64) int64 {
	if s := r.mainSteps(now); s != nil && s.origin.Loop != 0 {
		return s.count
	}
	return 0
}

// length leaves out the last step, whose end is uncertain.
func (s *steps) length() int64 { return s.lastStart - s.firstStart }

// timeIn returns a part's time in all the steps.
func (s *steps) timeIn(part *tally) int64 {
	if s.inAll != nil {
		return s.inAll[part]
	}
	return part.inSteps.all
}

// mainSteps returns nil if there are none.
func (r *Recorder) mainSteps(now int64) *steps {
	s := &r.timeline.steps
	if r.longest != nil && r.longest.length() > s.length() {
		s = r.longest
	}
	if s.count == 0 || s.origin.Loop != 0 && s.start == 0 && r.timeline.isMinor(s, now) {
		return nil
	}
	return s
}

// isMinor says that a loop which was found, and has ended, is not the main loop.
func (t *timeline) isMinor(s *steps, now int64) bool {
	if cmp.Or(t.finalized, now)-s.lastStart > max(afterLoopFactor*s.length(), leastOutsideLoop) {
		return true
	}
	return slices.ContainsFunc(t.points, func(p *point) bool {
		return p != nil && p.pace.isSteady() && (p.pace.last < s.firstStart || p.pace.first > s.lastStart) &&
			p.pace.last-p.pace.first > max(otherLoopFactor*s.length(), leastOutsideLoop)
	})
}
