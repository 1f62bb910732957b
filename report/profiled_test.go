package report_test

import (
	"cmp"
	"slices"
	"time"

	"github.com/omptel/omptel/analysis/profile"
	events "github.com/omptel/omptel/event"
	threads "github.com/omptel/omptel/mapping/timeline"
)

// profiledTrace also shows what it makes up to the sidecar's own timeline and recorder. A test may
// set its clock back: what then overlaps is on another thread.
type profiledTrace struct {
	*trace
	recorder *profile.Recorder
	timeline *threads.Timeline
	sites    map[int]*events.Site
	starts   []time.Duration // of the steps
	moments  []moment
	busy     []time.Duration // until when each thread is
}

// moment is something to tell the timeline, once all are sorted by time.
type moment struct {
	at time.Duration
	do func(now int64)
}

func profiled(tr *trace) *profiledTrace {
	recorder := profile.New(int64(epoch))
	return &profiledTrace{trace: tr.with(format2), recorder: recorder, timeline: threads.New(events.Join(recorder), int64(epoch)), sites: map[int]*events.Site{}}
}

func (p *profiledTrace) site(at int) *events.Site {
	if p.sites[at] == nil {
		p.sites[at] = &events.Site{File: "/src/app.c", Line: at, Function: "main"}
	}
	return p.sites[at]
}

func (p *profiledTrace) after(length time.Duration, do func(now int64)) {
	p.moments = append(p.moments, moment{p.now + length, do})
}

func (p *profiledTrace) stay(kind threads.Kind, name string, at int, length time.Duration) {
	thread := slices.IndexFunc(p.busy, func(until time.Duration) bool { return until <= p.now })
	if thread < 0 {
		thread, p.busy = len(p.busy), append(p.busy, 0)
	}
	p.busy[thread] = p.now + length
	var stay *threads.Stay
	p.after(0, func(now int64) {
		stay = p.timeline.Enter(thread, threads.Activity{Kind: kind, Name: name, Site: p.site(at), CanStep: true}, now)
	})
	p.after(length, func(now int64) { p.timeline.Leave(stay, now) })
}

func (p *profiledTrace) step() {
	p.starts = append(p.starts, p.now)
	number := uint64(len(p.starts))
	p.after(0, func(now int64) {
		p.recorder.ScopeBegin(&events.Scope{Kind: events.StepScope, Timing: events.Timing{Start: now}, Step: number})
	})
}

func (p *profiledTrace) kernel(at int, length time.Duration) {
	p.stay(threads.Offload, "target", at, length)
	p.at("target", p.now, p.now+length, line(at), attributes{"omp.operation": "target", "omp.device.num": 0})
	p.launch(at, length)
}

func (p *profiledTrace) parallel(at int, length time.Duration) {
	p.stay(threads.Enclosure, "parallel", at, length)
	p.after(length, func(now int64) {
		p.recorder.ScopeLeft(&events.Scope{Kind: events.ParallelScope, Timing: events.Timing{Start: now - int64(length), End: now}, Site: p.site(at)})
	})
	p.operation("parallel", length, line(at))
}

func (p *profiledTrace) call(name string, at int, length time.Duration) {
	kind := threads.Waiting
	if name == "MPI_Init" || name == "MPI_Finalize" {
		kind = threads.SetUp
	}
	p.stay(kind, name, at, length)
	p.mpi(name, length, line(at))
}

// polls adds a run of polls that find nothing, and take a microsecond each.
func (p *profiledTrace) polls(at int, count int64, length time.Duration) {
	p.after(length, func(now int64) {
		p.timeline.Poll(0, threads.Run{
			Activity: threads.Activity{Kind: threads.Waiting, Name: "MPI_Test", Site: p.site(at)},
			Start:    now - int64(length), End: now, Count: count, Added: count * 1000, First: true, Last: true,
		})
	})
	p.mpi("MPI_Test", length, line(at), attributes{"mpi.polls": count, "mpi.polls.duration": count * 1000})
}

func (p *profiledTrace) finish(sets ...attributes) *trace {
	slices.SortStableFunc(p.moments, func(a, b moment) int { return cmp.Compare(a.at, b.at) })
	for _, m := range p.moments {
		m.do(int64(epoch + m.at))
	}
	p.timeline.Finish(int64(epoch + p.now))
	ends := slices.Concat(p.starts, []time.Duration{p.now})
	for i, start := range p.starts {
		p.at("step", start, ends[i+1], attributes{"omptel.role": "step", "omptel.step": i + 1})
	}
	p.recorder.Finish(int64(epoch + p.now))
	return p.end(append(sets, attributes{"omptel.profile": p.recorder.Encode(int64(epoch + p.now))})...)
}
