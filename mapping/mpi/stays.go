package mpi

// This file puts calls on their threads' timelines.

import (
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/timeline"
	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/shim"
)

// isPoll says whether a function returns at once if it finds nothing.
func isPoll(name string, role shim.MPIRole) bool {
	return role == shim.RoleTest || name == "MPI_Iprobe" || name == "MPI_Improbe" || name == "MPI_Parrived" ||
		strings.HasPrefix(name, "MPI_Request_get_status")
}

func (f *function) startsMPI() bool { return f.role == shim.RoleInit || f.role == shim.RoleOpenSession }

func (f *function) activity(site *event.Site, under *event.Scope) timeline.Activity {
	a := timeline.Activity{Kind: timeline.Waiting, Name: f.name, Site: site, CanStep: true, Collective: f.gathering != alone}
	if f.startsMPI() || f.role == shim.RoleFinalize {
		a.Kind = timeline.SetUp
	}
	a.Receives = f.role >= shim.RoleReceive && f.role <= shim.RoleFetch || f.role == shim.RoleWait
	for s := under; s != nil && !a.InTeam; s = s.Parent {
		a.InTeam = s.Kind == event.ParallelScope
	}
	return a
}

// enter is called at a call's begin. For a poll it is called at the end, which tells when it began.
func (p *Decoder) enter(call *openCall) {
	if call.paused {
		return
	}
	a := call.activity(call.site, call.scope)
	a.Repeats = int64(call.times) - 1
	call.stay = p.Timeline.Enter(call.ring, a, call.start)
	polled, between := p.Timeline.EndPolls(call.ring, call.start, call.polls)
	if call.betweenPolls = between; polled > 0 {
		*pool.At(&p.probed, call.ring) = polled
	}
}

// leave completes the output with what the timeline knows.
func (p *Decoder) leave(call *openCall, out *event.Call) {
	if call.stay == nil {
		return
	}
	probed := pool.At(&p.probed, call.ring)
	out.Listening, out.Waited, out.BetweenPolls = call.stay.Listening, *probed, call.betweenPolls
	out.Nested = max(0, out.End-out.Start-p.Timeline.Leave(call.stay, out.End))
	if call.role == shim.RoleProbe || call.role == shim.RoleMatch {
		*probed += (out.End - out.Start) / out.Times()
	} else {
		*probed = 0
	}
	if p.initialized == 0 && call.startsMPI() {
		p.initialized = out.End
	}
}
