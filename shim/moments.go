package shim

// This file puts moments that were timed by others on the records' time line.

import "sort"

// FromMonotonic converts a recent reading of CLOCK_MONOTONIC to wall time.
func (r *Reader) FromMonotonic(nanos int64) int64 { return nanos + r.clock.wallOffset }

// Sum is some passes of a loop that are about to be handed over as one. It is good only during OnSum.
type Sum struct {
	// Start and End are the wall times between which the passes ran.
	Start, End int64

	reader *Reader
	stream *stream
}

// announceSum comes once the added-up pass has its times.
func (r *Reader) announceSum(s *stream) {
	if r.OnSum != nil {
		r.OnSum(Sum{Start: s.next.Nanos, End: s.times[len(s.times)-1].nanos, reader: r, stream: s})
	}
}

// Place takes a moment from Start to End, which lay between two records of some pass. It returns a
// moment between the same two records of the added-up pass.
func (sum Sum) Place(nanos int64) int64 {
	s, ticks := sum.stream, sum.reader.clock.ticks(nanos)
	isLater := func(pass, column int) bool {
		return s.word(s.loop.word+uint64(pass)*s.loop.width+s.times[column].word) > ticks
	}
	last := len(s.times) - 1
	pass := sort.Search(int(s.summed)-1, func(pass int) bool { return isLater(pass, last) })
	column := sort.Search(last, func(column int) bool { return isLater(pass, column) })
	if column == 0 {
		return sum.Start
	}
	return s.times[column-1].nanos
}
