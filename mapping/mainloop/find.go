package mainloop

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/pool"
)

const (
	// minPasses is how often a place must have run to count as a loop.
	minPasses = 5
	// Something that happens after exactly so many passes, or more, is taken for output and not for a step.
	longPeriod = 25
	// A shorter period counts too if it is a multiple of this, and the loop ran before the output did.
	roundPeriod = 5
	// A loop is not taken to have ended before so many other places have run.
	leastSilence = 8
)

// Place is a small number that stands for one place. Which number it is does not matter.
type Place int32

// track is where one place stands in the sequence.
type track struct {
	place Place
	at    []int
}

func (t *track) first() int { return t.at[0] }
func (t *track) last() int  { return t.at[len(t.at)-1] }

func (t *track) longestGap() (gap int) {
	for i := 1; i < len(t.at); i++ {
		gap = max(gap, t.at[i]-t.at[i-1])
	}
	return gap
}

// Find returns a place that runs once in each pass of the loop that the sequence ends in. It starts from
// the place that runs most often, and moves outwards to each place whose passes hold that one's.
func Find(sequence []Place) (anchor Place, found bool) {
	var h history
	for _, place := range sequence {
		h.add(place)
	}
	return outermost(h.running())
}

func outermost(tracks []*track) (anchor Place, found bool) {
	if len(tracks) == 0 || len(tracks[0].at) < minPasses {
		return 0, false
	}
	loop, isClear := tracks[0], true
	for _, other := range tracks[1:] {
		switch relate(loop, other, tracks) {
		case encloses:
			loop, isClear = other, true
		case unclear:
			isClear = false
		case isPart:
		}
	}
	return loop.place, isClear
}

// history is a sequence, sorted by place.
type history struct {
	byPlace []*track
	// repeated has the places that ran more than once.
	repeated []*track
	length   int
}

func (h *history) add(place Place) {
	t := pool.At(&h.byPlace, int(place))
	if *t == nil {
		*t = &track{place: place}
	}
	if (*t).at = append((*t).at, h.length); len((*t).at) == 2 {
		h.repeated = append(h.repeated, *t)
	}
	h.length++
}

// running returns the places that have repeated and not stopped, the most frequent first.
func (h *history) running() []*track {
	tracks := slices.Clone(h.repeated)
	newestLoop := 0
	for _, t := range tracks {
		if len(t.at) >= minPasses {
			newestLoop = max(newestLoop, t.first())
		}
	}
	// A long silence alone may be an inner solver's bad day. It must also outlast the loop, or hold a new one.
	tracks = slices.DeleteFunc(tracks, func(t *track) bool {
		silence := h.length - t.last()
		return (silence > t.last()-t.first() || newestLoop > t.last()) && silence > 2*t.longestGap()+leastSilence
	})
	slices.SortFunc(tracks, func(a, b *track) int {
		return cmp.Or(cmp.Compare(len(b.at), len(a.at)), cmp.Compare(a.first(), b.first()))
	})
	return tracks
}

// relation is what a less frequent place is to a loop.
type relation int

const (
	// isPart is for a place that runs in every pass of the loop or in some, or outside the loop.
	isPart relation = iota
	encloses
	unclear
)

func relate(loop, other *track, all []*track) relation {
	if followsEachTime(loop, other) {
		return isPart
	}
	before, between, after := split(loop, other)
	least, most := slices.Min(between), slices.Max(between)
	switch {
	case most == 0 || most == len(loop.at): // it ran before, after or around the loop
		return isPart
	case least == 1 && most == 1:
		// If the two change their order from pass to pass, the other one may cut the passes more evenly.
		if _, reverse, _ := split(other, loop); slices.Max(reverse) > 1 && len(other.at) >= minPasses {
			return encloses
		}
		return isPart
	case 4*count(between, 0) > len(between): // a loop of its own, such as over the fields to write out
		visits := slices.DeleteFunc(between, func(passes int) bool { return passes == 0 })
		if len(other.at) < longPeriod*(len(visits)+1) && isOutput(before, visits, after) {
			return isPart
		}
		return unclear
	case isOutput(before, between, after), least == most && alternates(loop, other, most, all):
		return isPart
	case least < most && before > 0 && least <= 1:
		// An inner solver at the top of a step looks just like work that only some steps do.
		if 2*count(between, 1) >= len(between) {
			return isPart
		}
		return unclear
	case len(other.at) < minPasses:
		return unclear
	}
	return encloses
}

// followsEachTime is the usual case of two places in one pass, which needs no counting.
func followsEachTime(loop, other *track) bool {
	for i, at := range other.at {
		if at < loop.at[i] || i+1 < len(loop.at) && at > loop.at[i+1] {
			return false
		}
	}
	return true
}

// split counts the loop's passes before the other place first ran, between each two of its runs, and after its last.
func split(loop, other *track) (before int, between []int, after int) {
	counts, passed := make([]int, len(other.at)), 0
	for i, at := range other.at {
		for ; passed < len(loop.at) && loop.at[passed] < at; passed++ {
			counts[i]++
		}
	}
	return counts[0], counts[1:], len(loop.at) - passed
}

func count(values []int, value int) (times int) {
	for _, v := range values {
		if v == value {
			times++
		}
	}
	return times
}

// isOutput says whether something runs every so many passes, as output does. It may also run in the first
// pass, and once more after the last.
func isOutput(before int, between []int, after int) bool {
	period := slices.Max(between)
	for i, passes := range between {
		if passes != period && (i > 0 || passes != period-1) && (i < len(between)-1 || after > 0) {
			return false
		}
	}
	return after <= period+1 && (period >= longPeriod || before > 0 && (period%roundPeriod == 0 || before < period))
}

// alternates says whether a third place has the same period as the other, but runs in different passes.
func alternates(loop, other *track, period int, all []*track) bool {
	phase, _, _ := split(loop, other)
	return slices.ContainsFunc(all, func(third *track) bool {
		if len(third.at) < len(other.at)-1 || len(third.at) > len(other.at)+1 {
			return false
		}
		before, between, _ := split(loop, third)
		return (before-phase)%period != 0 && count(between, period) == len(between)
	})
}
