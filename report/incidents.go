package report

// This file gives package waits each rank's stalls, and words the incidents that it finds in them.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/omptel/omptel/analysis/profile"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/waits"
	"github.com/omptel/omptel/text/units"
)

// stallFinder numbers the places of a run's stalls.
type stallFinder struct {
	processes map[*saved.Process]*process
	places    []HostPart
	numbers   map[Key]int
}

func newStallFinder(processes []*process) *stallFinder {
	f := &stallFinder{processes: map[*saved.Process]*process{}, numbers: map[Key]int{}}
	for _, p := range processes {
		f.processes[p.Process] = p
	}
	return f
}

// stallsOf implements waits.StallsOf. Older profiles do not count their slow steps, so they cannot
// show that a stall is rare, and give none.
func (f *stallFinder) stallsOf(identity *saved.Process) (stalls []waits.Stall, count int64) {
	p := f.processes[identity]
	steps, extras := p.steps()
	slow := steps.Slowest
	for len(slow) > 0 && !isSlow(slow[len(slow)-1].Time, steps.Median) {
		slow = slow[:len(slow)-1]
	}
	if steps.SlowCount == 0 || len(slow) == 0 {
		return nil, steps.Count
	}
	weight := weightOfUnlisted(&steps, slow)
	for i, step := range slow {
		excess, explained := step.Time-steps.Median, Duration(0)
		for _, extra := range numbered(extras, i+1) {
			explained += extra.time
		}
		for _, extra := range numbered(extras, i+1) {
			if weight > 1 && explained > 0 { // The unlisted slow steps count as usual ones, which makes each extra too small.
				extra.time = Duration(float64(extra.time) * max(1, float64(excess)/float64(explained)))
			}
			place := p.difference(extra)
			if place.isWaiting() || place.Kind == Paused {
				continue
			}
			if _, known := f.numbers[place.Key()]; !known {
				f.numbers[place.Key()], f.places = len(f.places), append(f.places, place)
			}
			stall := waits.Stall{Step: int64(step.Step), Time: min(int64(extra.time), excess), Place: f.numbers[place.Key()], Weight: 1}
			if i >= len(slow)/2 {
				stall.Weight = weight
			}
			stalls = append(stalls, stall)
		}
	}
	return stalls, steps.Count
}

// weightOfUnlisted is for a run with more slow steps than a profile lists. The less slow half of the
// list then stands for the rest too, as far as those steps exist and add to the mean.
func weightOfUnlisted(steps *profile.Steps, slow []profile.SlowStep) float64 {
	unlisted, half := steps.SlowCount-int64(len(slow)), len(slow)-len(slow)/2
	if unlisted <= 0 {
		return 1
	}
	unlistedTime, halfTime := float64(steps.Mean-steps.Median)*float64(steps.Count), 0.0
	for i, step := range slow {
		excess := float64(step.Time - steps.Median)
		if unlistedTime -= excess; i >= len(slow)/2 {
			halfTime += excess
		}
	}
	least := (profile.SlowFactor - 1) * float64(steps.Median) * float64(unlisted)
	return 1 + min(float64(unlisted)/float64(half), max(least, unlistedTime)/halfTime)
}

func incident(found *waits.Incident, place HostPart, steps *Steps) Finding {
	f := Finding{
		Kind: Incident, Site: place.Site, Rank: &found.Ranks[0].Rank, Steps: found.Steps, Count: found.Count,
		Time: Duration(found.Saving * (found.Waiters - 1)), Saving: Duration(found.Saving), Processes: found.Waiters,
		Estimated: found.Count > int64(len(found.Steps)),
	}
	where := place.Describe()
	check := "Check whether its input differs there, or whether its device was busy with something else."
	if place.At == nil || place.Kind == Parallel {
		check = "Look for output, a checkpoint, new memory or a slow file system there."
	}
	if place.Kind == Gap {
		where, f.Site, f.After, f.Before = "in host code "+where, place.After.Site, place.After, place.Before
	}
	who := saved.RankName(found.Ranks[0].Rank, found.Ranks[0].World)
	if len(found.Ranks) > 1 {
		who = rankList(found.Ranks)
	}
	when := stepList(found.Steps)
	f.Whom = "on " + who + " in " + when
	f.Evidence = fmt.Sprintf("In %s of %s steps, %s took up to %s longer than usual %s, and the other ranks waited. A step usually takes %s.",
		units.Count(found.Count), units.Count(steps.Count), who, nanoseconds(found.Longest), where, nanoseconds(int64(steps.Median)))
	f.Evidence += whereOthersWait(found.Follows)
	if f.Estimated {
		f.Evidence += fmt.Sprintf(" These are estimates, from the slowest %s of those steps.", units.Count(int64(len(found.Steps))))
	}
	f.Advice = fmt.Sprintf("Find out what is different for %s in %s. %s Moving work to other ranks would not help the usual steps.", who, when, check)
	return f
}

// stepList gives "step 7" or "steps 20 to 22 and 41", and only counts the steps past the first few stretches.
func stepList(steps []int64) string {
	const mostListed = 4
	if len(steps) == 1 {
		return fmt.Sprintf("step %d", steps[0])
	}
	var items []string
	for len(steps) > 0 && len(items) < mostListed {
		size := 1
		for size < len(steps) && steps[size] == steps[0]+int64(size) {
			size++
		}
		if size < 3 {
			items, steps = append(items, fmt.Sprint(steps[0])), steps[1:]
		} else {
			items, steps = append(items, fmt.Sprintf("%d to %d", steps[0], steps[size-1])), steps[size:]
		}
	}
	if len(steps) > 0 {
		items = append(items, units.Count(int64(len(steps)))+" more")
	}
	if last := len(items) - 1; last > 0 {
		items = slices.Replace(items, last-1, last+1, items[last-1]+" and "+items[last])
	}
	return "steps " + strings.Join(items, ", ")
}
