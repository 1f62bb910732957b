package mpi

import (
	"maps"
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/scope"
	"github.com/omptel/omptel/mapping/timeline"
	"github.com/omptel/omptel/shim"
)

const maxPollRuns = 16 * shim.MaxRings // as many as the library can have open

// pollRun is a run of polls that found nothing, as it was last reported.
type pollRun struct {
	function
	ring        int
	thread      int32
	site        *event.Site
	callers     *event.Callers
	scope       *event.Scope
	start, end  int64
	count, time int64
	// told is how much of time the timeline knows of.
	told int64
}

func (p *Decoder) consumePolls(e *shim.Entry) {
	polls := shim.PayloadOf[shim.MPIPolls](&e.Record)
	number := uint64(polls.Run)
	run, open := p.pollRuns[number]
	if e.Flags&shim.FlagBegin != 0 && p.knows(e.Code) && number < maxPollRuns {
		if open { // its last record was lost
			p.closePolls(number, run, true, false)
		}
		current := scope.Retain(p.Scopes.Current(e.Ring))
		run, open = pollRun{
			function: p.functions[e.Code], ring: e.Ring, thread: p.Scopes.ThreadID(e.Ring), site: p.Sources.Site(0, polls.Code),
			scope: current, start: min(max(p.Nanos(polls.Started), current.Start), e.Nanos),
		}, true
		run.callers = p.Sources.Callers(e.Ring, polls.Path, polls.Code, run.site, current)
	}
	if !open {
		p.Lost.Add(event.LostRecords, 1)
		return
	}
	run.end = max(min(p.Nanos(polls.Ended), e.Nanos), run.start)
	run.count, run.time = max(int64(polls.Count), 1), 0
	if ticks := polls.Ended - polls.Started; ticks > 0 { // a share needs no clock
		run.time = int64(float64(run.end-run.start) * min(float64(polls.Ticks)/float64(ticks), 1))
	}
	p.tellPolls(&run, e.Flags&shim.FlagBegin != 0, e.Flags&shim.FlagEnd != 0)
	switch {
	case e.Flags&shim.FlagEnd != 0:
		p.closePolls(number, run, false, false)
	case p.pollRuns == nil:
		p.pollRuns = map[uint64]pollRun{number: run}
	default:
		p.pollRuns[number] = run
	}
}

func (p *Decoder) tellPolls(run *pollRun, first, last bool) {
	added := max(0, run.time-run.told)
	run.told += added
	p.Timeline.Poll(run.ring, timeline.Run{
		Activity: run.activity(run.site, run.scope), Start: run.start, End: run.end, Count: run.count, Added: added, First: first, Last: last,
	})
}

func (p *Decoder) closePolls(number uint64, run pollRun, incomplete, died bool) {
	delete(p.pollRuns, number)
	p.out = event.Call{
		Timing:   event.Timing{Start: run.start, End: run.end, Incomplete: incomplete, Died: died},
		Function: run.name, Thread: run.thread, Site: run.site, Callers: run.callers, Scope: run.scope,
		Message: noMessage(), Received: p.out.Received[:0], Polls: run.count, PollTime: run.time,
		Listening: p.Timeline.Listens(run.ring),
	}
	p.Handler.Call(&p.out)
	p.Scopes.Release(run.scope)
}

// abandonPolls is for a thread that did not end its runs, so that their last polls are uncounted.
func (p *Decoder) abandonPolls(ring int, now int64, died bool) {
	for _, number := range slices.Sorted(maps.Keys(p.pollRuns)) {
		if run := p.pollRuns[number]; run.ring == ring {
			p.closePolls(number, run, true, died && !run.isOver(now))
		}
	}
}
