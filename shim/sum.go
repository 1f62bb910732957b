package shim

// This file finds the true times behind an added-up pass, which are still in the ring.

import (
	"cmp"
	"slices"
	"sort"
)

// Sum is some passes of a loop that are handed over as one. It is good until the Folder's Folded returns.
type Sum struct {
	Passes int
	// Start and End are the wall times between which the passes ran.
	Start, End int64

	reader *Reader
	stream *stream
}

// Column finds the record that has this time in the added-up pass.
func (sum Sum) Column(nanos int64) int {
	index, _ := sum.findColumn(nanos)
	return min(index, len(sum.stream.times)-1)
}

func (sum Sum) findColumn(nanos int64) (index int, found bool) {
	return slices.BinarySearchFunc(sum.stream.times, nanos, func(c column, nanos int64) int { return cmp.Compare(c.nanos, nanos) })
}

// Time is the wall time that a column's record had in one of the passes.
func (sum Sum) Time(pass, column int) int64 {
	return sum.reader.clock.nanos(sum.stream.ticksAt(pass, column))
}

func (s *stream) ticksAt(pass, column int) uint64 {
	return s.word(s.loop.word + uint64(pass)*s.loop.width + s.times[column].word)
}

// Place takes a moment from Start to End, which lay between two records of some pass. It returns a
// moment between the same two records of the added-up pass.
func (sum Sum) Place(nanos int64) int64 {
	s, ticks := sum.stream, sum.reader.clock.ticks(nanos)
	last := len(s.times) - 1
	pass := sort.Search(sum.Passes-1, func(pass int) bool { return s.ticksAt(pass, last) > ticks })
	column := sort.Search(last, func(column int) bool { return s.ticksAt(pass, column) > ticks })
	if column == 0 {
		return sum.Start
	}
	return s.times[column-1].nanos
}

// Lengths takes the times of an event with Repeats while its records are handed over, and gives the
// length that it had in each pass. The result is good until the next call, and empty for other times.
func (r *Reader) Lengths(start, end int64) []int64 {
	s := r.sum.stream
	if s == nil {
		return nil
	}
	from, starts := r.sum.findColumn(start)
	to, ends := r.sum.findColumn(end)
	r.lengths = r.lengths[:0]
	for pass := 0; starts && ends && pass < r.sum.Passes; pass++ {
		r.lengths = append(r.lengths, r.clock.nanosIn(s.ticksAt(pass, to)-s.ticksAt(pass, from)))
	}
	return r.lengths
}
