package mapping

// This file begins a step at each pass of the loop that package mainloop finds.
//
// At first such steps are only timed, so that a short run stays one trace. They become scopes, each with
// a trace of its own, once the process's first trace is full.

import (
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/mainloop"
	"github.com/omptel/omptel/shim"
)

const (
	// Where most steps are shorter than this, a window of time shows more than a trace for each step would.
	shortestTracedStep = int64(100 * time.Microsecond)
	// A program that changes its loop more often has no main loop.
	maxLoops = 1000
)

// use is a place with the id of the call path that led to it, so that a wrapper counts once for each caller.
type use struct {
	place
	path uint32
}

func useOf(record *shim.Record) (at use, begins bool) {
	at.place, begins = placeOf(record)
	switch record.Kind {
	case shim.RecordRegion:
		at.path = shim.PayloadOf[shim.Region](record).Path
	case shim.RecordParallel:
		at.path = uint32(shim.PayloadOf[shim.Parallel](record).Path)
	case shim.RecordMPIBegin:
		at.path = uint32(shim.PayloadOf[shim.MPIBegin](record).Path)
	default:
	}
	return at, begins
}

// line is a use as the source has it. The compiler may give it several addresses, as when it unrolls a loop.
type line struct {
	construct
	communicator uint64
	callers      *event.Callers
	file, module string
	number       int
	// offset is set only where no line is known.
	offset uint64
}

// search is the state of the search for steps.
type search struct {
	watcher   mainloop.Watcher
	places    map[use]mainloop.Place
	lines     map[line]mainloop.Place
	sites     []*event.Site // by mainloop.Place
	lastUse   use
	lastPlace mainloop.Place
	// ring is that of the thread that ran a place first. Other threads do not count.
	ring int
	// loop is nil while there is none.
	loop *mainloop.Loop
	// lastStart is that of the current step. lead is by how many the steps that are long enough for a trace
	// outnumber the others.
	lastStart, lead int64
	// traced says that the loop's steps are scopes. They cannot be once the program has used a span's
	// context, since the library knows only the process's trace.
	traced, usesContexts bool
}

func newSearch() *search {
	return &search{places: map[use]mainloop.Place{}, lines: map[line]mainloop.Place{}}
}

func (f *search) isAt(record *shim.Record, wanted mainloop.Place) bool {
	if record.Kind == shim.RecordData || record.Kind == shim.RecordSubmit || record.Flags&shim.FlagEnd != 0 { // most records
		return false
	}
	at, begins := useOf(record)
	if !begins {
		return false
	}
	known, seen := f.find(&at)
	return seen && known == wanted
}

// find tries the use that it found last before the map, which is slow for a key of this size.
func (f *search) find(at *use) (known mainloop.Place, seen bool) {
	if len(f.places) > 0 && *at == f.lastUse {
		return f.lastPlace, true
	}
	if known, seen = f.places[*at]; seen {
		f.lastUse, f.lastPlace = *at, known
	}
	return known, seen
}

// canFold says whether a pass of a ring's loop has as many anchors as openers.
func (f *search) canFold(pass []shim.Record, openers int) bool {
	for i := range pass {
		if f.isAt(&pass[i], f.loop.Anchor) {
			openers--
		}
	}
	return openers == 0
}

func (f *search) noteStart(start int64) {
	if f.lastStart != 0 {
		f.noteLengths(start-f.lastStart, 1)
	}
	f.lastStart = start
}

// noteSum takes steps that were added up, and so are all much alike.
func (f *search) noteSum(lengths []int64) {
	f.noteLengths(lengths[len(lengths)/2], len(lengths))
	f.lastStart = 0
}

func (f *search) noteLengths(length int64, steps int) {
	if length < shortestTracedStep {
		steps = -steps
	}
	f.lead += int64(steps)
}

// consumeInSearch sees each record before its decoder does.
func (m *Mapper) consumeInSearch(e *shim.Entry) {
	f := m.steps.search
	switch e.Kind {
	case shim.RecordRegion, shim.RecordParallel, shim.RecordMPIBegin:
		if at, begins := useOf(&e.Record); begins {
			m.watch(e, at)
		}
	case shim.RecordModule, shim.RecordPath, shim.RecordCutPath: // an address or a path's id may now stand for something else
		clear(f.places)
	case shim.RecordPause: // which hides passes
		if m.applyChange(f.watcher.Finish(), e.Nanos); f.loop != nil {
			m.leaveLoop(e.Nanos, e.Nanos)
		}
		m.steps.search = nil
	case shim.RecordShare, shim.RecordParent:
		if f.usesContexts = true; f.traced {
			m.endTracing(e.Nanos)
		}
	case shim.RecordStep, shim.RecordSpan:
		if e.Kind == shim.RecordStep || e.Flags&shim.FlagBegin != 0 && shim.PayloadOf[shim.Scope](&e.Record).Step != 0 {
			m.leaveLoop(0, e.Nanos) // omptel_step prevails
			m.options.Steps.ForgetSteps()
			m.steps.search = nil
		} else if f.traced {
			e.Flags &^= shim.FlagHome // the library counted the span into the process's trace
		}
	default:
	}
}

func (m *Mapper) watch(e *shim.Entry, at use) {
	f := m.steps.search
	if len(f.sites) == 0 {
		f.ring = e.Ring
	}
	if e.Ring != f.ring {
		return
	}
	known, seen := f.find(&at)
	if !seen {
		if len(f.places) == maxPlaces {
			clear(f.places)
		}
		known = m.number(at)
	}
	// What runs inside a parallel region may be the iterations of a shared loop.
	isAlone := !m.scopes.IsInTeam(e.Ring)
	isCommon := isAlone
	if m.options.HasPeers || m.mpi.WorldSize() > 1 {
		isCommon = e.Kind == shim.RecordMPIBegin && m.mpi.IsOfAllRanks(&e.Record)
	}
	var change *mainloop.Change
	if isCommon || isAlone {
		change = f.watcher.Add(mainloop.Event{Place: known, Common: isCommon, Time: e.Nanos, Repeats: e.Repeats})
	}
	switch {
	case change != nil:
		m.applyChange(change, e.Nanos)
	case f.loop != nil && (known == f.loop.Opener || known == f.loop.Anchor):
		m.steps.revised = m.steps.revised || !seen
		m.followLoop(e, known)
	}
	if f.watcher.HasGivenUp() || len(f.sites) == maxPlaces || f.loop != nil && f.loop.Number > maxLoops {
		if f.loop != nil {
			m.leaveLoop(0, e.Nanos)
		}
		m.steps.search = nil
	}
}

// number gives all the addresses of one line the same number.
func (m *Mapper) number(at use) mainloop.Place {
	f, site := m.steps.search, m.sources.Site(at.location, at.address)
	key := line{construct: at.construct, communicator: at.communicator, offset: at.address}
	key.callers = m.sources.Callers(f.ring, at.path, at.address, site, nil)
	if site != nil && site.Line > 0 {
		key.file, key.number, key.offset = site.File, site.Line, 0
	} else if site != nil && site.Module != "" {
		key.module, key.offset = site.Module, site.Offset
	}
	known, seen := f.lines[key]
	if !seen {
		known, f.sites = mainloop.Place(len(f.sites)), append(f.sites, site)
		f.lines[key] = known
	}
	f.places[at], f.lastUse, f.lastPlace = known, at, known
	return known
}

func (m *Mapper) followLoop(e *shim.Entry, at mainloop.Place) {
	s, f := &m.steps, m.steps.search
	opener := f.loop.Opener
	begins := f.loop.Step(at)
	if s.revised = s.revised || f.loop.Opener != opener; !begins {
		return
	}
	if e.Repeats == 0 {
		f.noteStart(e.Nanos)
		f.traced = f.traced || f.lead > 0 && !f.usesContexts && m.options.Steps.WantsTraces()
	}
	m.beginStep(e, s.next(e), false)
}

func (m *Mapper) applyChange(change *mainloop.Change, now int64) {
	s, f := &m.steps, m.steps.search
	if change == nil {
		return
	}
	if f.loop != nil {
		m.leaveLoop(change.Ended, now)
	}
	if change.Retracts {
		m.options.Steps.ForgetSteps()
	}
	if f.loop = change.Loop; f.loop == nil {
		return
	}
	f.lastStart, f.lead = 0, 0
	for _, start := range f.loop.Starts {
		f.noteStart(start)
	}
	s.count, s.revised = uint64(len(f.loop.Starts)), true
	m.options.Steps.BeginSteps(event.StepOrigin{Source: event.StepsFound, Loop: f.loop.Number, Site: f.sites[f.loop.Opener]}, f.loop.Starts)
	f.loop.Starts = nil
}

// leaveLoop takes the time at which the loop ended, or 0 if it was a mistake.
func (m *Mapper) leaveLoop(ended, now int64) {
	s, f := &m.steps, m.steps.search
	if f.traced {
		m.endTracing(now)
	}
	m.options.Steps.EndSteps(ended)
	f.loop, s.count, s.repeats, s.revised = nil, 0, 0, true
}

func (m *Mapper) endTracing(now int64) {
	m.steps.search.traced = false
	m.scopes.EndStep(now)
}
