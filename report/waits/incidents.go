package waits

// This file finds incidents: places at which some ranks stall in a few steps, and hold the others up.

import (
	"cmp"
	"maps"
	"slices"

	"github.com/omptel/omptel/report/saved"
)

const (
	// A place that stalls in more than this share of the steps is uneven work, and no incident.
	rareShare = 0.2
	// Beside the real stalls there is always jitter. Stalls that make up less than this share of the
	// whole are left out.
	jitterShare = 0.1
)

// Stall is time that one rank spent outside MPI in a slow step, beyond what it usually does there.
type Stall struct {
	Step, Time int64
	// Place is the caller's number for a region or a stretch of host code. It is the same for all ranks.
	Place int
	// Weight is above 1 if the stall also stands for others, in steps that the profile does not list.
	Weight float64
}

// StallsOf returns a process's stalls and the number of its steps.
type StallsOf func(*saved.Process) (stalls []Stall, steps int64)

// Incident is the stalls at one place. Times are nanoseconds.
type Incident struct {
	Place int
	// Ranks begins with the one that stalled longest.
	Ranks []*saved.Process
	// Steps is in order. Count is more than its length if the figures are estimates.
	Steps []int64
	Count int64
	// Longest is the longest single stall, and Saving the wall time that all of them cost.
	Longest, Saving int64
	// Waiters counts the world's ranks, and Follows is the send for which they wait most, if any.
	Waiters int64
	Follows *LateSender

	stalls []stall
}

// stall is a Stall beyond what a typical rank had in that step.
type stall struct {
	Stall
	rank *rank
	// saving is its part of the step's delay, times its Weight.
	saving int64
}

// findIncidents takes their time off the ranks' steady work.
func (j *judge) findIncidents(stallsOf StallsOf) {
	stalls, steps := j.ownStalls(stallsOf)
	shareDelays(stalls)
	var rare [][]stall
	var total int64
	for _, atPlace := range groupBy(stalls, func(s stall) int { return s.Place }) {
		if atPlace = withoutJitter(atPlace); float64(newIncident(atPlace).Count) <= rareShare*float64(steps) {
			rare, total = append(rare, atPlace), total+savingOf(atPlace)
		}
	}
	least := max(leastSaving, int64(jitterShare*float64(total)))
	var found []Incident
	for _, atPlace := range rare {
		found = append(found, splitByRank(atPlace, least)...)
	}
	// The incidents are judged together, since together they would pass for an imbalance.
	var saving, coreDelay int64
	for _, one := range found {
		saving += one.Saving
		for _, s := range one.stalls {
			coreDelay = max(coreDelay, s.rank.coreDelay())
		}
	}
	if !j.stands(saving, coreDelay) {
		return
	}
	slices.SortStableFunc(found, func(a, b Incident) int { return cmp.Compare(b.Saving, a.Saving) })
	for i, one := range found {
		found[i].Waiters = int64(len(j.ranks))
		for _, s := range one.stalls {
			s.rank.stalled = min(s.rank.work, s.rank.stalled+int64(s.Weight*float64(s.Time)))
		}
	}
	j.Incidents = found
}

// ownStalls leaves out what most ranks do in the same step, such as writing output.
func (j *judge) ownStalls(stallsOf StallsOf) (own []stall, steps int64) {
	var all []stall
	for _, r := range j.ranks {
		stalls, count := stallsOf(r.Process)
		steps = max(steps, count)
		for _, one := range stalls {
			all = append(all, stall{Stall: one, rank: r})
		}
	}
	// Ranks with more slow steps than a profile lists may each list other steps of the same kind.
	unlisted := map[int]int64{}
	for _, atPlace := range groupBy(slices.DeleteFunc(slices.Clone(all), func(s stall) bool { return s.Weight == 1 }), func(s stall) int { return s.Place }) {
		var usual []stall
		for _, ofRank := range groupBy(atPlace, func(s stall) *rank { return s.rank }) {
			usual = append(usual, stall{Stall: Stall{Time: middleTime(ofRank, len(ofRank))}})
		}
		unlisted[atPlace[0].Place] = middleTime(usual, len(j.ranks))
	}
	for _, together := range groupBy(all, func(s stall) [2]int64 { return [2]int64{s.Step, int64(s.Place)} }) {
		typical := max(middleTime(together, len(j.ranks)), unlisted[together[0].Place])
		for _, one := range together {
			if one.Time -= typical; one.Time > 0 {
				own = append(own, one)
			}
		}
	}
	return own, steps
}

// middleTime is the median of count times, of which those that are not among the stalls are 0.
func middleTime(stalls []stall, count int) int64 {
	if count/2 >= len(stalls) {
		return 0
	}
	slices.SortStableFunc(stalls, func(a, b stall) int { return cmp.Compare(b.Time, a.Time) })
	return stalls[count/2].Time
}

// shareDelays sets the savings. Ranks that stall in the same step delay it only once.
func shareDelays(stalls []stall) {
	type stepOfRank struct {
		step int64
		*rank
	}
	byRank, longest, sum := map[stepOfRank]int64{}, map[int64]int64{}, map[int64]int64{}
	for _, s := range stalls {
		byRank[stepOfRank{s.Step, s.rank}] += s.Time
		longest[s.Step], sum[s.Step] = max(longest[s.Step], byRank[stepOfRank{s.Step, s.rank}]), sum[s.Step]+s.Time
	}
	for i, s := range stalls {
		stalls[i].saving = int64(s.Weight * float64(s.Time) * (float64(longest[s.Step]) / float64(sum[s.Step])))
	}
}

// withoutJitter drops the shortest stalls, as long as they are both few in sum and far below the longest.
func withoutJitter(stalls []stall) []stall {
	slices.SortStableFunc(stalls, func(a, b stall) int { return cmp.Compare(a.Time, b.Time) })
	spare, longest := int64(jitterShare*float64(savingOf(stalls))), stalls[len(stalls)-1].Time
	for stalls[0].saving <= spare && 2*stalls[0].Time < longest {
		spare, stalls = spare-stalls[0].saving, stalls[1:]
	}
	return stalls
}

// splitByRank gives a rank an incident of its own if its stalls cost enough, and the other ranks one together.
func splitByRank(atPlace []stall, least int64) (found []Incident) {
	var rest []stall
	for _, ofRank := range groupBy(atPlace, func(s stall) *rank { return s.rank }) {
		if savingOf(ofRank) >= least {
			found = append(found, newIncident(ofRank))
		} else {
			rest = append(rest, ofRank...)
		}
	}
	if savingOf(rest) >= least {
		found = append(found, newIncident(rest))
	}
	return found
}

func newIncident(stalls []stall) Incident {
	found := Incident{Place: stalls[0].Place, Saving: savingOf(stalls), stalls: stalls}
	weights := map[int64]float64{}
	for _, s := range stalls {
		weights[s.Step], found.Longest = max(weights[s.Step], s.Weight), max(found.Longest, s.Time)
	}
	found.Steps = slices.Sorted(maps.Keys(weights))
	var count float64
	for _, step := range found.Steps {
		count += weights[step]
	}
	found.Count = int64(count + 0.5)
	byRank := groupBy(stalls, func(s stall) *rank { return s.rank })
	slices.SortStableFunc(byRank, func(a, b []stall) int { return cmp.Compare(savingOf(b), savingOf(a)) })
	for _, ofRank := range byRank {
		found.Ranks = append(found.Ranks, ofRank[0].rank.Process)
	}
	return found
}

func savingOf(stalls []stall) (sum int64) {
	for _, s := range stalls {
		sum += s.saving
	}
	return sum
}

// incidentDelay is the wall time that all incidents cost.
func (j *judge) incidentDelay() (sum int64) {
	for _, one := range j.Incidents {
		sum += one.Saving
	}
	return sum
}

// groupBy keeps the order in which the keys first appear.
func groupBy[T any, K comparable](all []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, one := range all {
		at, known := index[key(one)]
		if !known {
			at, index[key(one)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], one)
	}
	return groups
}
