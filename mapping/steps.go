package mapping

// This file tells which records begin a step: the program's calls of omptel_step, or one line of its code.

import (
	"path"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

// maxPlaces bounds what damaged records can cost. Programs have far fewer.
const maxPlaces = 1 << 17

// StepLine is a line of the program. A step begins whenever the region or MPI call there does, and
// the program's own calls of omptel_step then count for nothing.
type StepLine struct {
	// File may be just the end of a path.
	File string
	Line int
}

// HasFileOf says whether a site is in the line's file. Either path may be the longer.
func (l *StepLine) HasFileOf(site *event.Site) bool {
	ours, theirs := path.Join("/", l.File), path.Join("/", site.File)
	return strings.HasSuffix(theirs, ours) || site.File != "" && strings.HasSuffix(ours, theirs)
}

// construct tells apart what shares a line. A `target data` has two constructs there, and a macro any number.
type construct struct {
	kind shim.Kind
	code int32
}

// place is where a region or a call begins, as its record gives it.
type place struct {
	construct
	address, location uint64
}

func placeOf(record *shim.Record) (at place, begins bool) {
	at.kind, at.code, begins = record.Kind, record.Code, record.Flags&shim.FlagBegin != 0
	switch record.Kind {
	case shim.RecordPausedSite:
		region := shim.PayloadOf[shim.Region](record)
		return place{construct{shim.Kind(region.ID), record.Code}, region.Code, region.Location}, true
	case shim.RecordRegion:
		region := shim.PayloadOf[shim.Region](record)
		at.address, at.location = region.Code, region.Location
	case shim.RecordParallel:
		region := shim.PayloadOf[shim.Parallel](record)
		at.address, at.location = region.Code, region.Location
	case shim.RecordMPIBegin:
		at.address = shim.PayloadOf[shim.MPIBegin](record).Code
	default:
		return at, false
	}
	return at, begins
}

// steps is a Mapper's knowledge of them.
type steps struct {
	line *StepLine // nil if the program says when its steps begin
	// first is the construct that ran on the line first, and begins says of each place whether it is that one.
	first  construct
	begins map[place]bool
	// count is the number of the last step that the line began, and repeats counts the steps that
	// the pass being decoded stands for besides its own.
	count, repeats uint64
	// known says that some record has been found to begin steps, and revised that one was just now.
	known, revised bool
	ahead          forecasts
}

// beginsStep is false for a place that has not been decoded yet.
func (s *steps) beginsStep(record *shim.Record) bool {
	if s.line == nil {
		return record.Kind == shim.RecordStep
	}
	at, begins := placeOf(record)
	return begins && at.construct == s.first && s.begins[at]
}

// HasSteps says whether any step has begun.
func (m *Mapper) HasSteps() bool { return m.steps.known }

// consumeOnLine sees each record before its decoder does, where a line begins the steps.
func (m *Mapper) consumeOnLine(e *shim.Entry) {
	s := &m.steps
	if e.Kind == shim.RecordModule || len(s.begins) == maxPlaces { // an address may now stand for something else
		clear(s.begins)
	}
	if e.Kind == shim.RecordSpan && e.Flags&shim.FlagBegin != 0 {
		shim.PayloadOf[shim.Scope](&e.Record).Step = s.count
	}
	at, begins := placeOf(&e.Record)
	if !begins || s.known && at.construct != s.first {
		return
	}
	onLine, seen := s.begins[at]
	if !seen {
		site := m.sources.Site(at.location, at.address)
		onLine = site != nil && site.Line == s.line.Line && s.line.HasFileOf(site)
		s.begins[at], s.revised = onLine, s.revised || onLine
	}
	if !onLine {
		return
	}
	if e.Repeats == 0 || s.ahead.folded != nil { // a new pass
		s.count, s.repeats = s.count+s.repeats, 0
	}
	s.first, s.count, s.repeats = at.construct, s.count+1, s.repeats+uint64(e.Repeats)
	m.beginStep(e, s.count, false)
}

func (m *Mapper) beginStep(e *shim.Entry, number uint64, atHome bool) {
	s := &m.steps
	s.revised, s.known = s.revised || !s.known, true
	step := event.Scope{Timing: event.Timing{Start: e.Nanos, Repeats: e.Repeats}, Step: number, AtHome: atHome}
	lengths := s.ahead.folded
	switch {
	case lengths != nil: // the record's own time is a sum
		step.Start, s.ahead.folded = s.ahead.foldedStart, nil
	case e.Repeats == 0:
		step.Forecast = s.ahead.take(e.Time)
	}
	if m.scopes.BeginStep(e.Ring, &step); lengths != nil {
		m.options.Handler.RepeatedSteps(number, lengths)
	}
}

// forecasts are those of the steps whose records have been written and not yet decoded.
type forecasts struct {
	marks []shim.Mark
	steps []event.Forecast
	next  int
	// folded has the lengths of the steps in the passes that were just added up, until the first of them
	// begins at foldedStart.
	folded, lengths []int64
	foldedStart     int64
}

// set takes the marks up to now. If the run is over, its last two steps are among them.
func (f *forecasts) set(marks []shim.Mark, now int64, over bool) {
	f.marks, f.steps, f.next = marks, f.steps[:0], 0
	for i, mark := range marks {
		end := now
		if i+1 < len(marks) {
			end = marks[i+1].Nanos
		} else if len(marks) == shim.MaxMarks { // the scout did not get to its end
			end = mark.Nanos
		}
		f.steps = append(f.steps, event.Forecast{Length: end - mark.Nanos, Events: mark.Begins, IsAmongLast: over && i+2 >= len(marks)})
	}
}

// take returns the forecasts from that of the step whose record has this time, or nil if it has none.
func (f *forecasts) take(time uint64) []event.Forecast {
	for ; f.next < len(f.marks) && f.marks[f.next].Time <= time; f.next++ {
		if f.marks[f.next].Time == time {
			f.next++
			return f.steps[f.next-1:]
		}
	}
	return nil
}

// fold takes so many steps at once.
func (f *forecasts) fold(count int) {
	f.lengths, f.foldedStart = f.lengths[:0], f.marks[f.next].Nanos
	for _, step := range f.steps[f.next : f.next+count] {
		f.lengths = append(f.lengths, step.Length)
	}
	f.folded, f.next = f.lengths, f.next+count
}
