package report

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/omptel/omptel/analysis/profile"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/text/units"
)

// Steps describes the times of a run's steps.
type Steps struct {
	// Source is "api", "line" or "found", and empty in older data. Site is where a step begins on the first rank.
	Source string      `json:"source,omitempty"`
	Site   *saved.Site `json:"site,omitempty"`
	// Count is that of the rank with the most, and the next three are medians over the ranks.
	Count       int64    `json:"count"`
	Median      Duration `json:"median"`
	Mean        Duration `json:"mean"`
	Spread      Duration `json:"spread"` // the interquartile range
	Slowest     Duration `json:"slowest"`
	SlowestStep int64    `json:"slowest_step"`
	// SlowCount is how many steps were slow on the rank with the most. It may exceed what Slow lists.
	SlowCount int64 `json:"slow_count"`
	// Slow begins with the slowest.
	Slow []SlowStep `json:"slow"`
	// Times is in the order of the steps.
	Times []StepTime `json:"-"`
	// Extra has each rank's extra time in its slowest steps, by part.
	Extra []Difference `json:"-"`
	// Scatter is the Spread without what is periodic or a trend.
	Scatter Duration `json:"-"`
}

// SlowStep is a step, with its time on the rank where it took longest.
type SlowStep struct {
	Step int64    `json:"step"`
	Time Duration `json:"seconds"`
	// Different has the likeliest cause first.
	Different []Difference `json:"different"`
}

// add keeps, for each part, the rank on which it was longest.
func (s *SlowStep) add(d Difference) {
	switch at := slices.IndexFunc(s.Different, func(known Difference) bool { return known.Key() == d.Key() }); {
	case at < 0:
		s.Different = append(s.Different, d)
	case d.Time > s.Different[at].Time:
		s.Different[at] = d
	}
}

// Difference is a part of a step that took longer than in the other steps, by its Time. Its Kind
// may also be a construct or a call.
type Difference struct {
	HostPart
	Rank *int64 `json:"rank,omitempty"`
	// Step may be the one before, whose delay another rank felt in this one.
	Step int64 `json:"step"`
}

// StepTime is the slowest rank's mean time for Count steps from Step on.
type StepTime struct {
	Step, Count int64
	Time        Duration
}

const (
	// So many of the slowest steps are listed, even if they are not slow.
	leastSlowSteps = 3
	maxDifferences = 4
)

// stepSpans stands in for a profile, as long as no step is folded.
type stepSpans struct {
	all    []StepTime
	folded bool
	window saved.Window
}

func (s *stepSpans) add(span *saved.Span, number int64) {
	s.window = s.window.Join(span.Window)
	if s.folded = s.folded || span.Folded; s.folded {
		s.all = nil
	} else {
		s.all = append(s.all, StepTime{number, 1, Duration(span.Duration)})
	}
}

func (p *process) steps() (steps profile.Steps, extras [][]part) {
	if p.measured != nil {
		return p.measured.steps, p.measured.extras
	}
	all := p.stepSpans.all
	if len(all) == 0 {
		return steps, nil
	}
	slices.SortFunc(all, func(a, b StepTime) int { return cmp.Compare(a.Step, b.Step) })
	steps = profile.Steps{Count: int64(len(all)), First: uint64(all[0].Step), Stride: int64(len(all)/profile.MaxTimes + 1)}
	var times []int64
	for _, step := range all {
		times = append(times, int64(step.Time))
	}
	for stretch := range slices.Chunk(times, int(steps.Stride)) {
		steps.Times = append(steps.Times, mean(stretch))
	}
	if !p.ended && all[0].Step > 1 { // the first of the steps that omptel finds have no spans
		steps.Count += all[0].Step - 1
	}
	steps.Mean, steps.Median = mean(times), median(times)
	steps.Spread = times[3*len(times)/4] - times[len(times)/4]
	slices.SortStableFunc(all, func(a, b StepTime) int { return cmp.Compare(b.Time, a.Time) })
	for _, step := range all[:min(len(all), profile.MaxTimedSteps)] {
		steps.Slowest = append(steps.Slowest, profile.SlowStep{Step: uint64(step.Step), Time: int64(step.Time)})
	}
	return steps, nil
}

// stepsOf returns by how many steps an activity's time is to be divided. That is 0 for what runs in
// only a few, or before the first.
func (p *process) stepsOf(t *tally) Duration {
	steps := int64(len(p.stepSpans.all))
	if p.measured != nil {
		steps = p.measured.steps.Count
	}
	if steps < 2 || t.Count < 2 || 2*t.Count < steps || t.window.End <= p.stepSpans.window.Start {
		return 0
	}
	return Duration(steps)
}

func mean(values []int64) (sum int64) {
	for _, value := range values {
		sum += value
	}
	return sum / int64(len(values))
}

// median sorts the values.
func median(values []int64) int64 {
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

// innerTimes leaves out the first and the last, or if that is all, the slower.
func innerTimes(steps *profile.Steps) []int64 {
	if len(steps.Times) < 3 {
		return []int64{slices.Min(append([]int64{steps.Mean}, steps.Times...))}
	}
	return steps.Times[1 : len(steps.Times)-1]
}

// scatter sets each step against the one a period earlier, for the period that fits best.
func scatter(steps *profile.Steps) int64 {
	least, times := steps.Spread, innerTimes(steps)
	times = times[:min(len(times), profile.MaxTimes)]
	// For random times this gives the interquartile range, also from means of Stride steps.
	factor := math.Sqrt(2 * float64(max(1, steps.Stride)))
	for period := 1; 2*period <= len(times); period++ {
		var differences []int64
		for i, time := range times[period:] {
			differences = append(differences, time-times[i])
		}
		trend := median(differences)
		for i, difference := range differences {
			differences[i] = max(difference-trend, trend-difference)
		}
		least = min(least, int64(factor*float64(median(differences))))
	}
	return least
}

func isSlow(step, median int64) bool {
	return step > median && float64(step) >= profile.SlowFactor*float64(median)
}

// IsSlow says whether a step of this time counts as slow.
func (s *Steps) IsSlow(step Duration) bool { return isSlow(int64(step), int64(s.Median)) }

// difference takes the extra time of a gap that is mostly between polls as waiting.
func (p *process) difference(extra part) HostPart {
	if gap := p.polling[extra.Key]; 2*gap.waited > gap.whole {
		return extra.asPolling(extra.time)
	}
	return extra.expand()
}

func (h HostPart) isWaiting() bool { return strings.HasPrefix(h.Kind, "MPI_") || h.Kind == Polling }

// dropDisputedSteps forgets the steps that omptel found on some ranks, if it found none on another that ran to
// its end. That rank's own calls have shown that the loop was a mistake.
func dropDisputedSteps(world []*process) {
	hasNone := func(p *process) bool {
		isRank := p.inMPI > 0
		return isRank && p.ended && !p.incomplete && p.measured != nil && p.measured.steps.Count == 0
	}
	if !slices.ContainsFunc(world, hasNone) {
		return
	}
	for _, p := range world {
		if m := p.measured; m != nil && m.steps.Source == event.StepsFound {
			m.steps, m.extras, m.stepsAt = profile.Steps{}, nil, nil
		}
	}
}

// stepTimes returns nil for a run without steps.
func stepTimes(processes []*process) *Steps {
	var result Steps
	var medians, means, spreads, scatters []int64
	slow, loop := map[int64]*SlowStep{}, 0
	for _, p := range processes {
		steps, extras := p.steps()
		if steps.Count <= 0 || len(steps.Slowest) == 0 {
			continue
		}
		if len(medians) == 0 {
			if result.Source, loop = steps.Source, steps.Loop; p.measured != nil && p.measured.stepsAt != nil {
				result.Site = &p.measured.stepsAt.Site
			}
		} else if steps.Loop != loop && steps.Loop != 0 && loop != 0 { // on this rank, another loop ran longest
			continue
		}
		medians, means, spreads = append(medians, steps.Median), append(means, steps.Mean), append(spreads, steps.Spread)
		scatters = append(scatters, scatter(&steps))
		result.addTimes(&steps)
		result.SlowCount = max(result.SlowCount, steps.SlowCount)
		for number, time := range steps.Timed() {
			if isSlow(time, steps.Median) {
				step := entry(slow, int64(number))
				step.Step, step.Time = int64(number), max(step.Time, Duration(time))
			}
		}
		for i, one := range steps.Slowest {
			step := entry(slow, int64(one.Step))
			step.Step, step.Time = int64(one.Step), max(step.Time, Duration(one.Time))
			for _, extra := range numbered(extras, i+1) {
				part := p.difference(extra)
				step.add(Difference{part, p.rank(), step.Step})
				result.Extra = append(result.Extra, Difference{part, p.rank(), step.Step})
			}
		}
	}
	if len(medians) == 0 {
		return nil
	}
	result.Median, result.Mean, result.Spread = Duration(median(medians)), Duration(median(means)), Duration(median(spreads))
	result.Scatter = Duration(median(scatters))
	for _, step := range slow {
		explained := *step
		explained.Different = causes(step, slow[step.Step-1], step.Time-result.Median)
		result.Slow = append(result.Slow, explained)
	}
	slices.SortFunc(result.Slow, func(a, b SlowStep) int { return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Step, b.Step)) })
	for len(result.Slow) > leastSlowSteps && !result.IsSlow(result.Slow[len(result.Slow)-1].Time) {
		result.Slow = result.Slow[:len(result.Slow)-1]
	}
	result.Slow = result.Slow[:min(len(result.Slow), profile.MaxTimedSteps)]
	for i, step := range result.Slow { // Older profiles have no count.
		if result.IsSlow(step.Time) {
			result.SlowCount = max(result.SlowCount, int64(i+1))
		}
	}
	result.Slowest, result.SlowestStep = result.Slow[0].Time, result.Slow[0].Step
	return &result
}

func (s *Steps) addTimes(steps *profile.Steps) {
	if steps.Count > s.Count {
		s.Count, s.Times = steps.Count, nil
	}
	for i := 0; i < len(steps.Times) && steps.Count == s.Count; i++ {
		if before := int64(i) * steps.Stride; i == len(s.Times) {
			s.Times = append(s.Times, StepTime{Step: int64(steps.First) + before, Count: min(steps.Stride, steps.Count-before)})
		}
		s.Times[i].Time = max(s.Times[i].Time, Duration(steps.Times[i]))
	}
}

// causes puts first the work that explains half of a step's excess, since the other ranks' time in MPI
// follows from that. They may feel it a step later, so it is also sought in the step before.
func causes(step, previous *SlowStep, excess Duration) []Difference {
	explains := func(d Difference) bool {
		return !d.isWaiting() && 2*d.Time >= excess
	}
	all := append([]Difference{}, step.Different...)
	if previous != nil && !slices.ContainsFunc(all, explains) {
		all = append(all, slices.DeleteFunc(slices.Clone(previous.Different), func(d Difference) bool { return !explains(d) })...)
	}
	slices.SortStableFunc(all, func(a, b Difference) int { return cmp.Compare(b.Time, a.Time) })
	if at := slices.IndexFunc(all, explains); at > 0 {
		cause := all[at]
		all = slices.Insert(slices.Delete(all, at, at+1), 0, cause)
	}
	seen := map[Key]bool{}
	all = slices.DeleteFunc(all, func(d Difference) (repeated bool) {
		repeated, seen[d.Key()] = seen[d.Key()], true
		return repeated
	})
	return all[:min(len(all), maxDifferences)]
}

// suggestStep returns the outermost of the lines that every rank runs equally often, at a steady pace.
func suggestStep(processes []*process) (site *saved.Site, count int64) {
	type loop struct {
		at    *Mark
		count int64
	}
	ranks, world := map[loop]int{}, withoutHelpers(saved.Worlds(processes)[0])
	for _, p := range world {
		if p.measured == nil {
			return nil, 0
		}
		for _, one := range p.measured.loops {
			ranks[loop{one.at, one.count}]++
		}
	}
	for _, one := range world[0].measured.loops {
		if one.at != nil && ranks[loop{one.at, one.count}] == len(world) {
			return &one.at.Site, one.count
		}
	}
	return nil, 0
}

// adviseOnSteps returns a line for `omptel run --step`, if the user has not chosen the steps, and a note about it.
func adviseOnSteps(steps *Steps, processes []*process) (*saved.Site, string) {
	if steps == nil || steps.Source != event.StepsFound {
		if site, count := suggestStep(processes); site != nil {
			return site, stepNote(site, count)
		}
		return nil, ""
	}
	const choose = "To choose another line, use `omptel run --step FILE:LINE`. To turn the search for steps off, set OMPTEL_STEP=off."
	if site := steps.Site; site != nil && site.File != "" && site.Line > 0 {
		return site, fmt.Sprintf("omptel found the steps itself: each begins at %s:%d. %s", path.Base(site.File), site.Line, choose)
	}
	return nil, "omptel found the steps itself, at a line that it could name if the program were compiled with -g. " + choose
}

func stepNote(site *saved.Site, count int64) string {
	return fmt.Sprintf("The run has no steps. To see each step's time and trace, use `omptel run --step %s:%d`: that line ran %s times, at a steady pace.",
		path.Base(site.File), site.Line, units.Count(count))
}
