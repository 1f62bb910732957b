package mpi

// This file numbers the collectives at which all members meet.

import (
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

// gathering is how a function brings a communicator's members together.
type gathering uint8

const (
	alone gathering = iota
	// loosely is for collectives that some members may finish before others begin.
	loosely
	toRoot
	fromRoot
	allMeet
)

func gatheringOf(name string, role shim.MPIRole) gathering {
	if role == shim.RoleDuplicate || role == shim.RoleFinalize || role == shim.RoleCreate && name != "MPI_Comm_create_group" {
		return loosely
	}
	name = strings.TrimSuffix(strings.ToLower(strings.TrimPrefix(name, "MPI_")), "_c")
	name, persistent := strings.CutSuffix(name, "_init")
	g := alone
	switch strings.TrimRight(strings.TrimPrefix(name, "i"), "vw") {
	case "barrier", "allreduce", "allgather", "alltoall", "reduce_scatter", "reduce_scatter_block":
		g = allMeet
	case "reduce", "gather":
		g = toRoot
	case "bcast", "scatter":
		g = fromRoot
	case "scan", "exscan":
		g = loosely
	}
	if persistent {
		return min(g, loosely)
	}
	return g
}

// meets says whether a communicator's next collective is a meeting. A broadcast is one if the
// collective before it brought data to a root, which collected remembers.
func (g gathering) meets(collected *bool) bool {
	if g <= loosely {
		return false
	}
	meets := g == allMeet || g == fromRoot && *collected
	*collected = g == toRoot
	return meets
}

func (c *communicator) meetingID(number uint64) uint64 { return max(combine(^c.id, number), 1) }

// attendance is a call's part in a meeting. That of any other call has no communicator.
type attendance struct {
	comm          *communicator
	hasID, paused bool
}

func (p *Decoder) attendanceOf(call *openCall) attendance {
	c := call.comm
	if !c.canMeet() || !call.meets(&c.collected) {
		return attendance{}
	}
	return attendance{comm: c, hasID: p.keepsOrder(&c.users, call) && !p.unsure, paused: call.paused}
}

// meet numbers the next meeting of a communicator. By its start the process had waited for so long in all.
func (p *Decoder) meet(a attendance, start, waited int64) event.Meeting {
	c, worked := a.comm, start-p.initialized-waited
	c.meetings++
	meeting := event.Meeting{Size: c.size, Work: max(0, worked-c.worked)}
	if a.hasID {
		meeting.ID = c.meetingID(c.meetings)
	}
	if c.untimed {
		meeting.Work = -1
	}
	c.worked, c.untimed = worked, a.paused
	return meeting
}

// beginMeeting is for every call, once it is on the timeline.
func (p *Decoder) beginMeeting(call *openCall) {
	call.meeting = event.Meeting{}
	switch a := p.attendanceOf(call); {
	case call.times > 1:
		call.moment = p.noteMoment(call.start)
		p.moments[call.moment].begins = a
	case a.comm != nil:
		call.meeting = p.meet(a, call.start, p.Timeline.Waited())
	}
}

// endMeeting is for every call that has ended, once it has left the timeline.
func (p *Decoder) endMeeting(call *openCall, out *event.Call) {
	counts := !call.paused && !out.Listening && out.Error == ""
	switch {
	case call.times > 1:
		if end := p.noteMoment(out.End); counts {
			p.moments[end].ends = call.moment
		}
	case counts && call.meeting.ID != 0:
		p.Handler.Meeting(call.meeting, out.Start, out.End)
	}
}
