package shim

// This file looks ahead in the rings for the records that begin steps. So it is known how long a step
// took before its events are decoded.

import (
	"cmp"
	"slices"
)

// MaxMarks bounds what one Scout returns.
const MaxMarks = 1 << 13

// Mark is a record that begins a step, and that has not been decoded yet.
type Mark struct {
	// Time is the record's own, and Nanos the wall time.
	Time  uint64
	Nanos int64
	// Begins counts the records with FlagBegin from this one to the ring's next mark, or to its last record.
	Begins int64
}

// scout is one look ahead in one ring.
type scout struct {
	cursor
	isMark func(*Record) bool
	marks  []Mark
	// first is the index of this ring's first mark.
	first int
	// flush is the time of the latest RecordFlush that was passed, or 0.
	flush uint64
}

// Scout returns, oldest first, the marks that the next Drain could hand over. IsMark must not depend
// on a record's time or counters.
func (r *Reader) Scout(isMark func(*Record) bool) (marks []Mark) {
	var damaged int64 // they are counted when they are handed over
	s := scout{isMark: isMark, marks: r.marks[:0]}
	for _, stream := range r.streams {
		s.cursor, s.first = stream.cursor, len(s.marks)
		s.damaged, s.passes = &damaged, &r.scoutPasses
		for len(s.marks)-s.first < MaxMarks && s.settle() {
			if s.inLoop() {
				s.skimLoop()
			} else {
				record := &s.records[s.tail%RingRecords]
				s.note(record, record.Time)
				s.tail++
			}
		}
	}
	r.marks = slices.DeleteFunc(s.marks, func(m Mark) bool { return m.Time > r.horizon || m.Time < r.start })
	if byTime := func(a, b Mark) int { return cmp.Compare(a.Time, b.Time) }; !slices.IsSortedFunc(r.marks, byTime) {
		slices.SortFunc(r.marks, byTime)
	}
	marks = r.marks[:min(len(r.marks), MaxMarks)]
	for i := range marks {
		marks[i].Nanos = r.wallTime(marks[i].Time, 0)
	}
	r.lastFlush = s.flush
	return marks
}

// LastFlush is the time of the latest flush that the last Scout passed, or 0.
func (r *Reader) LastFlush() uint64 { return r.lastFlush }

func (s *scout) note(record *Record, time uint64) {
	if s.isMark(record) {
		s.marks = append(s.marks, Mark{Time: time})
	}
	if len(s.marks) > s.first {
		s.marks[len(s.marks)-1].Begins += int64(record.Flags & FlagBegin)
	}
	if record.Kind == RecordFlush {
		s.flush = max(s.flush, time)
	}
}

// skimLoop goes through two passes record by record. The later passes have their marks in the same places.
func (s *scout) skimLoop() {
	l, places := &s.loop, make([]uint64, 0, 8)
	s.findTimes()
	var begins int64
	from := len(s.marks)
	for i := range 2 * len(l.pass) {
		record, before := &l.pass[l.index], len(s.marks)
		if l.word+record.width() > l.written {
			return
		}
		if s.note(record, s.word(l.word)); i < len(l.pass) {
			if begins += int64(record.Flags & FlagBegin); len(s.marks) > before {
				places = append(places, l.word+2*l.width)
			}
		}
		s.advance()
	}
	passes := (l.written - l.word) / l.width
	if len(places) == 0 {
		if len(s.marks) > s.first {
			s.marks[len(s.marks)-1].Begins += int64(passes) * begins
		}
		s.skipPasses(passes)
		return
	}
	passes = min(passes, MaxMarks/uint64(len(places)))
	last := len(s.marks) - 1
	unfinished := s.marks[last].Begins
	s.marks[last].Begins = s.marks[last-len(places)].Begins
	for pass := range passes {
		for i, place := range places {
			s.marks = append(s.marks, Mark{Time: s.word(place + pass*l.width), Begins: s.marks[from+i].Begins})
		}
	}
	s.marks[len(s.marks)-1].Begins = unfinished
	s.skipPasses(passes)
}
