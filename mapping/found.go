package mapping

// This file begins a step at each pass of the loop that package mainloop finds.
//
// At first such steps are only timed, so that a short run stays one trace. They become scopes, each with
// a trace of its own, once the process's first trace is full.

import (
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/flow"
	"github.com/omptel/omptel/mapping/mainloop"
	"github.com/omptel/omptel/mapping/source"
	"github.com/omptel/omptel/shim"
)

const (
	// Where most steps are shorter than this, a window of time shows more than a trace for each step would.
	shortestTracedStep = int64(100 * time.Microsecond)
	// So many steps of the other kind are enough to change what most steps are taken to be.
	maxLead = 4096
	// Once that many were tiny, the next ones are handed over in batches of so many. A longer one ends its batch.
	maxBatch = 64
	// A program that changes its loop more often has no main loop.
	maxLoops = 1000
)

// line is an origin as the source has it. The compiler may give it several addresses, as when it unrolls a loop.
type line struct {
	construct
	communicator uint64
	callers      *event.Callers
	file, module string
	number       int
	// offset is set only where no line is known.
	offset uint64
	// task is set for the making of a task, whose record has no site.
	task *flow.Call
}

// search is the state of the search for steps.
type search struct {
	watcher mainloop.Watcher
	code    *source.Flow
	places  *places
	lines   map[line]mainloop.Place
	sites   []*event.Site // by mainloop.Place
	// unnamed has the tasks whose regions will tell the site of a place.
	unnamed map[uint64]mainloop.Place
	// usedPaths says by id whether a path is in the table of places.
	usedPaths [shim.MaxPathNodes]bool
	// ring is that of the thread that ran a place first. Other threads do not count.
	ring int
	// loop is nil while there is none.
	loop *mainloop.Loop
	// lastStart is that of the current step. lead is by how many the steps that are long enough for a trace
	// outnumber the others.
	lastStart, lead int64
	// isBatching says that tiny steps are only counted for now, and batched is how many were.
	isBatching bool
	batched    int
	// traced says that the loop's steps are scopes. They cannot be once the program has used a span's
	// context, since the library knows only the process's trace.
	traced, usesContexts bool
}

func newSearch(table *places, sources *source.Resolver) *search {
	return &search{code: source.NewFlow(sources), places: table, lines: map[line]mainloop.Place{}, unnamed: map[uint64]mainloop.Place{}}
}

// canFold says whether a pass of a ring's loop has as many anchors as openers.
func (f *search) canFold(pass []shim.Record, openers int) bool {
	for i := range pass {
		var at origin
		if !at.read(&pass[i]) {
			continue
		}
		if place, seen := f.places.find(&at); seen && f.loop.Anchors(place) {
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

func (f *search) noteLengths(length int64, steps int) {
	if length < shortestTracedStep {
		steps = -steps
	}
	f.lead = min(max(f.lead+int64(steps), -maxLead), maxLead)
}

// consumeInSearch sees each record before its decoder does. It is small enough to be inlined.
func (m *Mapper) consumeInSearch(e *shim.Entry) {
	if mattersToSearch[e.Kind] {
		m.search(e)
	}
}

var mattersToSearch = [256]bool{
	shim.RecordRegion: true, shim.RecordTask: true, shim.RecordParallel: true, shim.RecordMPIBegin: true,
	shim.RecordModule: true, shim.RecordPath: true, shim.RecordCutPath: true,
	shim.RecordPause: true, shim.RecordShare: true, shim.RecordParent: true, shim.RecordStep: true, shim.RecordSpan: true,
}

func (m *Mapper) search(e *shim.Entry) {
	f := m.steps.search
	switch e.Kind {
	case shim.RecordRegion:
		// A deferred region runs later, and on any thread. What counts is the making of its task.
		if region := shim.PayloadOf[shim.Region](&e.Record); e.Flags&shim.FlagBegin != 0 && region.Task == 0 {
			m.watch(e)
		} else if e.Flags&shim.FlagBegin != 0 {
			m.nameTask(region)
		}
	case shim.RecordTask:
		m.watch(e)
	case shim.RecordParallel, shim.RecordMPIBegin:
		if e.Flags&shim.FlagBegin != 0 {
			m.watch(e)
		}
	case shim.RecordModule:
		f.places.forget()
	case shim.RecordPath, shim.RecordCutPath:
		if id := uint(e.Code); e.Ring == f.ring && id < uint(len(f.usedPaths)) && f.usedPaths[id] {
			f.places.forget()
			clear(f.usedPaths[:])
		}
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

func (m *Mapper) watch(e *shim.Entry) {
	f := m.steps.search
	var at origin
	if !at.read(&e.Record) || len(f.sites) > 0 && e.Ring != f.ring {
		return
	}
	f.ring = e.Ring
	known, seen := f.places.find(&at)
	if !seen {
		if known = m.number(&at); at.kind == shim.RecordTask && f.sites[known] == nil && len(f.unnamed) < maxPlaces {
			f.sites[known], f.unnamed[shim.PayloadOf[shim.Region](&e.Record).Task] = &event.Site{}, known
		}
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
	case f.loop != nil:
		begins, opensElsewhere := f.loop.Step(known)
		// The look ahead has missed the records of an origin that is new.
		if opensElsewhere || !seen && (f.loop.Opens(known) || f.loop.Anchors(known)) {
			m.steps.revised = true
		}
		if begins {
			m.beginFoundStep(e)
		}
	}
	if f.watcher.HasGivenUp() || len(f.sites) == maxPlaces || f.loop != nil && f.loop.Number > maxLoops {
		if f.loop != nil {
			m.leaveLoop(0, e.Nanos)
		}
		m.steps.search = nil
	}
}

// nameTask fills in the site that stands ready for a task's place. The loop may have been announced with it already.
func (m *Mapper) nameTask(region *shim.Region) {
	f := m.steps.search
	if place, isUnnamed := f.unnamed[region.Task]; isUnnamed {
		delete(f.unnamed, region.Task)
		if site := m.sources.Site(region.Location, region.Code); site != nil {
			*f.sites[place] = *site
		}
	}
}

// number gives all the addresses of one line the same number.
func (m *Mapper) number(at *origin) mainloop.Place {
	f, site := m.steps.search, m.sources.Site(at.location, at.address)
	call := f.code.Call(f.ring, at.path, at.address)
	key := line{construct: at.construct, communicator: at.communicator, offset: at.address}
	if key.callers = m.sources.Callers(f.ring, at.path, at.address, site, nil); at.kind == shim.RecordTask {
		key.task = call
	}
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
	f.places.add(at, known)
	if at.path < shim.MaxPathNodes {
		f.usedPaths[at.path] = true
	}
	f.watcher.Locate(known, call)
	return known
}

func (m *Mapper) beginFoundStep(e *shim.Entry) {
	s, f := &m.steps, m.steps.search
	if f.isBatching && e.Repeats == 0 && e.Nanos-f.lastStart < shortestTracedStep && f.batched < maxBatch {
		s.count, f.batched, f.lastStart = s.count+1, f.batched+1, e.Nanos
		return
	}
	if m.closeBatch(); e.Repeats == 0 {
		f.noteStart(e.Nanos)
		f.traced = f.traced || f.lead > 0 && !f.usesContexts && m.options.Steps.WantsTraces()
	} else {
		f.lastStart = 0
	}
	m.beginStep(e, s.next(e), false)
	f.isBatching = e.Repeats == 0 && s.ahead.areSkipped && f.lead == -maxLead
}

// closeBatch tells of the steps that have begun since the watcher last heard of one.
func (m *Mapper) closeBatch() {
	if f := m.steps.search; f != nil && f.isBatching {
		if f.batched > 0 {
			m.options.Steps.SkipToStep(m.steps.count, f.lastStart)
		}
		f.isBatching, f.batched = false, 0
	}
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
	m.options.Steps.BeginSteps(event.StepOrigin{Source: event.StepsFound, Loop: f.loop.Number, Site: f.sites[f.loop.First]}, f.loop.Starts)
	f.loop.Starts = nil
}

// leaveLoop takes the time at which the loop ended, or 0 if it was a mistake.
func (m *Mapper) leaveLoop(ended, now int64) {
	s, f := &m.steps, m.steps.search
	m.closeBatch()
	if m.closeSum(now); f.traced {
		m.endTracing(now)
	}
	s.nextSum = evenSteps{}
	m.options.Steps.EndSteps(ended)
	f.loop, s.count, s.repeats, s.revised = nil, 0, 0, true
}

func (m *Mapper) endTracing(now int64) {
	m.steps.search.traced = false
	m.scopes.EndStep(now)
}
