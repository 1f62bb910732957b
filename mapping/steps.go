package mapping

// This file tells which records begin a step: the program's calls of omptel_step, one line of its code,
// or a place that was found.

import (
	"path"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/mainloop"
	"github.com/omptel/omptel/shim"
)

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

// StepWatcher follows where the steps come from, and times those that are not scopes.
type StepWatcher interface {
	// BeginSteps comes before the first step. A loop that was found has had steps already, at these times.
	BeginSteps(origin event.StepOrigin, starts []int64)
	// EndSteps says when a loop that was found has ended. With 0, that loop was a mistake.
	EndSteps(ended int64)
	// ForgetSteps says that all the loops that have ended were mistakes.
	ForgetSteps()
	// UntracedStep and RepeatedUntracedSteps stand for the event.Handler's ScopeBegin and RepeatedSteps.
	UntracedStep(number uint64, start int64, summed bool)
	RepeatedUntracedSteps(first uint64, lengths []int64)
	// EvenSteps stands for RepeatedUntracedSteps where only the time of all the steps together is known.
	EvenSteps(first uint64, count, time int64)
	// SkipToStep says that the steps since the last UntracedStep were all tiny, and which one is under way.
	SkipToStep(number uint64, start int64)
	// WantsTraces says that steps that were found should now have traces of their own.
	WantsTraces() bool
}

// Where a line begins the steps, there are only these two places.
const offLine, onLine mainloop.Place = 0, 1

// steps is a Mapper's knowledge of them.
type steps struct {
	line *StepLine // nil unless a line begins the steps
	// search is nil unless omptel is to find the steps, and has not given up.
	search *search
	places places
	// first is the construct that ran on the line first. The line's others begin no step.
	first construct
	// count is the number of the last step that a place began, and repeats counts the steps that
	// the pass being decoded stands for besides its own.
	count, repeats uint64
	// known says that some record has been found to begin steps, and revised that one was just now.
	known, revised bool
	ahead          forecasts
	// nextSum has the tiny steps that were just added up, until the first of them begins. From then on they
	// are openSum, until the step after them begins.
	nextSum, openSum evenSteps
	beginning        event.Scope
}

// evenSteps are steps whose single lengths are not known.
type evenSteps struct {
	first uint64
	count int64
	// start is at first the time of the record before them.
	start int64
}

// foundLoop returns the search if it has a loop now, and otherwise nil.
func (s *steps) foundLoop() *search {
	if s.search == nil || s.search.loop == nil {
		return nil
	}
	return s.search
}

// areUntraced says that steps were found, and are only timed.
func (s *steps) areUntraced() bool { return s.foundLoop() != nil && !s.search.traced }

// areTiny says that steps were found, and are mostly too short for a trace. Those that are added up are then not
// timed one by one, which would cost more than all the rest of the work on them.
func (s *steps) areTiny() bool { return s.areUntraced() && s.search.lead < 0 }

// placeOf says which place a record begins, if it begins one that has been decoded before.
func (s *steps) placeOf(record *shim.Record) (place mainloop.Place, seen bool) {
	var at origin
	if !at.read(record) {
		return 0, false
	}
	if s.line != nil {
		at.path = 0
	}
	return s.places.find(&at)
}

func (s *steps) beginsStep(record *shim.Record) bool {
	f := s.foundLoop()
	if f == nil && s.line == nil {
		return record.Kind == shim.RecordStep
	}
	if record.Kind == shim.RecordData || record.Kind == shim.RecordSubmit { // most records
		return false
	}
	place, seen := s.placeOf(record)
	if f != nil {
		return seen && f.loop.Opens(place)
	}
	return seen && place == onLine
}

// HasSteps says whether a line or the program has begun any step.
func (m *Mapper) HasSteps() bool { return m.steps.known }

// consumeOnLine sees each record before its decoder does, where a line begins the steps.
func (m *Mapper) consumeOnLine(e *shim.Entry) {
	s := &m.steps
	if e.Kind == shim.RecordModule {
		s.places.forget()
	}
	if e.Kind == shim.RecordSpan && e.Flags&shim.FlagBegin != 0 {
		shim.PayloadOf[shim.Scope](&e.Record).Step = s.count
	}
	var at origin
	if !at.read(&e.Record) || s.known && at.construct != s.first {
		return
	}
	at.path = 0
	place, seen := s.places.find(&at)
	if !seen {
		site := m.sources.Site(at.location, at.address)
		if place = offLine; site != nil && site.Line == s.line.Line && s.line.HasFileOf(site) {
			place, s.revised = onLine, true
		}
		if s.places.add(&at, place); place == onLine && !s.known {
			s.first = at.construct
			m.learnOrigin(event.StepOrigin{Source: event.StepsByLine, Site: site})
		}
	}
	if place == onLine {
		m.beginStep(e, s.next(e), false)
	}
}

// consumeStep takes a call of omptel_step.
func (m *Mapper) consumeStep(e *shim.Entry) {
	if !m.steps.known {
		m.learnOrigin(event.StepOrigin{Source: event.StepsByAPI})
	}
	m.beginStep(e, shim.PayloadOf[shim.Scope](&e.Record).Step, e.Flags&shim.FlagHome != 0)
}

func (m *Mapper) learnOrigin(origin event.StepOrigin) {
	m.steps.known, m.steps.revised = true, true
	if m.options.Steps != nil {
		m.options.Steps.BeginSteps(origin, nil)
	}
}

// next numbers a step that a place begins.
func (s *steps) next(e *shim.Entry) uint64 {
	if e.Repeats == 0 || s.ahead.folded != nil || s.nextSum.count > 0 { // a new pass
		s.count, s.repeats = s.count+s.repeats, 0
	}
	s.count, s.repeats = s.count+1, s.repeats+uint64(e.Repeats)
	return s.count
}

func (m *Mapper) beginStep(e *shim.Entry, number uint64, atHome bool) {
	s, start, lengths := &m.steps, e.Nanos, m.steps.ahead.folded
	var forecast []event.Forecast
	switch sum := &s.nextSum; {
	case sum.count > 0: // the time since the record before is a sum
		start = sum.start + (e.Nanos-sum.start)/(e.Repeats+1)
		m.closeSum(start)
		s.openSum, sum.count = evenSteps{number, sum.count, start}, 0
	case lengths != nil: // the record's own time is a sum
		start, s.ahead.folded = s.ahead.foldedStart, nil
		m.closeSum(start)
	case e.Repeats == 0:
		forecast = s.ahead.take(e.Time)
		m.closeSum(start)
	}
	loop := 0
	if f := s.foundLoop(); f != nil {
		if loop = f.loop.Number; lengths != nil { // they are all much alike
			f.noteLengths(lengths[len(lengths)/2], len(lengths))
		}
	}
	if s.areUntraced() {
		if m.options.Steps.UntracedStep(number, start, e.Repeats > 0); lengths != nil {
			m.options.Steps.RepeatedUntracedSteps(number, lengths)
		}
		return
	}
	step := &s.beginning
	step.Start, step.Repeats, step.Step, step.AtHome, step.Forecast, step.Loop = start, e.Repeats, number, atHome, forecast, loop
	if m.scopes.BeginStep(e.Ring, step); lengths != nil {
		m.options.Handler.RepeatedSteps(number, lengths)
	}
}

// closeSum takes the start of the step after the open sum, if there is one.
func (m *Mapper) closeSum(end int64) {
	if sum := &m.steps.openSum; sum.count > 0 {
		time := max(end-sum.start, 0)
		m.options.Steps.EvenSteps(sum.first, sum.count, time)
		m.steps.search.noteLengths(time/sum.count, int(sum.count))
		sum.count = 0
	}
}

// forecasts are those of the steps whose records have been written and not yet decoded.
type forecasts struct {
	// areSkipped says that the rings were not searched for marks, because the steps are tiny.
	areSkipped bool
	marks      []shim.Mark
	steps      []event.Forecast
	next       int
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
