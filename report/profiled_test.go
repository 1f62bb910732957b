package report_test

import (
	"slices"
	"time"

	"github.com/omptel/omptel/analysis/profile"
	events "github.com/omptel/omptel/event"
)

// profiledTrace also shows what it makes up to the sidecar's own recorder.
type profiledTrace struct {
	*trace
	recorder *profile.Recorder
	sites    map[int]*events.Site
	starts   []time.Duration // of the steps
}

func profiled(tr *trace) *profiledTrace {
	return &profiledTrace{trace: tr.with(format2), recorder: profile.New(int64(epoch)), sites: map[int]*events.Site{}}
}

func (p *profiledTrace) site(at int) *events.Site {
	if p.sites[at] == nil {
		p.sites[at] = &events.Site{File: "/src/app.c", Line: at, Function: "main"}
	}
	return p.sites[at]
}

func (p *profiledTrace) timing(length time.Duration) events.Timing {
	return events.Timing{Start: int64(epoch + p.now), End: int64(epoch + p.now + length)}
}

func (p *profiledTrace) step() {
	p.starts = append(p.starts, p.now)
	p.recorder.ScopeBegin(&events.Scope{Kind: events.StepScope, Timing: p.timing(0), Step: uint64(len(p.starts))})
}

func (p *profiledTrace) kernel(at int, length time.Duration) {
	p.recorder.HostDone(&events.Region{Timing: p.timing(length), Kind: events.Target, Site: p.site(at)})
	p.at("target", p.now, p.now+length, line(at), attributes{"omp.operation": "target", "omp.device.num": 0})
	p.launch(at, length)
}

func (p *profiledTrace) parallel(at int, length time.Duration) {
	scope := &events.Scope{Kind: events.ParallelScope, Timing: events.Timing{Start: p.timing(0).Start}, Site: p.site(at)}
	p.recorder.ScopeBegin(scope)
	scope.Timing = p.timing(length)
	p.recorder.ScopeLeft(scope)
	p.operation("parallel", length, line(at))
}

func (p *profiledTrace) call(name string, at int, length time.Duration) {
	p.recorder.Call(&events.Call{Timing: p.timing(length), Function: name, Site: p.site(at)})
	p.mpi(name, length, line(at))
}

// polls adds a run of polls that find nothing, and take a microsecond each.
func (p *profiledTrace) polls(at int, count int64, length time.Duration) {
	p.recorder.Call(&events.Call{Timing: p.timing(length), Function: "MPI_Test", Site: p.site(at), Polls: count, PollTime: count * 1000})
	p.mpi("MPI_Test", length, line(at), attributes{"mpi.polls": count, "mpi.polls.duration": count * 1000})
}

func (p *profiledTrace) finish(sets ...attributes) *trace {
	ends := slices.Concat(p.starts, []time.Duration{p.now})
	for i, start := range p.starts {
		p.at("step", start, ends[i+1], attributes{"omptel.role": "step", "omptel.step": i + 1})
	}
	p.recorder.Finish(int64(epoch + p.now))
	return p.end(append(sets, attributes{"omptel.profile": p.recorder.Encode(int64(epoch + p.now))})...)
}
