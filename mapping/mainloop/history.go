package mainloop

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/pool"
)

// A loop is not taken to have ended before so many other places have run.
const leastSilence = 8

// track says where one place stands in a sequence.
type track struct {
	place                          Place
	count, first, last, longestGap int
}

// history is a sequence of places.
type history struct {
	sequence []Place
	byPlace  []track
}

func (h *history) add(place Place) {
	t, at := pool.At(&h.byPlace, int(place)), len(h.sequence)
	if t.count == 0 {
		*t = track{place: place, first: at, last: at}
	}
	t.count, t.last, t.longestGap = t.count+1, at, max(t.longestGap, at-t.last)
	h.sequence = append(h.sequence, place)
}

// running returns the places that have repeated and not stopped, the most frequent first.
func (h *history) running() []track {
	newestLoop := 0
	var tracks []track
	for _, t := range h.byPlace {
		if t.count > 1 {
			tracks = append(tracks, t)
		}
		if t.count >= minPasses {
			newestLoop = max(newestLoop, t.first)
		}
	}
	// A place may be silent for long because an inner solver needs many passes. So it has stopped only if
	// the silence is also longer than all its runs together, or if a new loop has begun since.
	tracks = slices.DeleteFunc(tracks, func(t track) bool {
		silence := len(h.sequence) - t.last
		return (silence > t.last-t.first || newestLoop > t.last) && silence > 2*t.longestGap+leastSilence
	})
	slices.SortFunc(tracks, func(a, b track) int { return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.first, b.first)) })
	return tracks
}
