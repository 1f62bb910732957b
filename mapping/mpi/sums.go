package mpi

// This file is for the passes of a loop that are added up. Ranks are compared meeting by meeting, so each
// meeting's own work is read back from the ring. That needs only the times at which calls began and ended.

import (
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

// moment is where a call begins or ends in an added-up pass. The first and the last are those of the pass itself.
type moment struct {
	// waited is what the timeline said at that time.
	time, waited int64
	begins       attendance
	// ends is the index of the moment at which the call began. It is 0 for a begin, and for a call whose meeting does not count.
	ends int

	column int
	// waiting is the part of the time since the moment before that the process spent in MPI.
	waiting float64
	// meeting began here, at the time start, in the pass that is being read back.
	meeting event.Meeting
	start   int64
}

// canBeSummed is false for the calls that make or end something which later calls refer to by its history.
func canBeSummed(role shim.MPIRole) bool {
	switch role {
	case shim.RoleInit, shim.RoleOpenSession, shim.RoleFinalize, shim.RoleSpawn, shim.RoleCreate, shim.RoleDuplicate, shim.RoleFree,
		shim.RolePreparePartitionedSend, shim.RolePreparePartitionedReceive:
		return false
	default:
		return true
	}
}

// AllowsSum says whether a ring's next passes may be added up.
func (p *Decoder) AllowsSum(ring int, pass []shim.Record) bool {
	if p.innermost(ring) != nil {
		return false
	}
	hasCalls, mayMeet := false, false
	for i := range pass {
		if record := &pass[i]; record.Kind == shim.RecordMPIBegin && p.knows(record.Code) {
			f := &p.functions[record.Code]
			if !canBeSummed(f.role) {
				return false
			}
			hasCalls, mayMeet = true, mayMeet || f.gathering > loosely
		}
	}
	// While another thread holds the rank up, a meeting's work depends on more than this ring's times.
	if mayMeet && slices.ContainsFunc(p.open, func(call *openCall) bool { return call.stay != nil && !call.stay.Listening }) {
		return false
	}
	p.summing = p.summing || hasCalls
	return true
}

// BeginSum comes before the records of an added-up pass.
func (p *Decoder) BeginSum(sum shim.Sum) {
	p.moments = p.moments[:0]
	p.noteMoment(sum.Start)
}

func (p *Decoder) noteMoment(time int64) (index int) {
	p.moments = append(p.moments, moment{time: time, waited: p.Timeline.Waited()})
	return len(p.moments) - 1
}

// EndSum comes after those records, and hands over the meetings of every pass.
func (p *Decoder) EndSum(sum shim.Sum) {
	if slices.ContainsFunc(p.moments, func(m moment) bool { return m.begins.comm != nil }) {
		p.noteMoment(sum.End)
		p.readBackMeetings(sum)
	}
}

func (p *Decoder) readBackMeetings(sum shim.Sum) {
	all := p.moments
	for i := 1; i < len(all); i++ {
		m, before := &all[i], &all[i-1]
		m.column, m.waiting = sum.Column(m.time), min(1, float64(m.waited-before.waited)/float64(max(1, m.time-before.time)))
	}
	last, waited := sum.Start, all[0].waited
	for pass := range sum.Passes {
		for i := 1; i < len(all); i++ {
			m := &all[i]
			now := sum.Time(pass, m.column)
			last, waited = now, waited+int64(m.waiting*float64(now-last))
			if m.begins.comm != nil {
				m.meeting, m.start = p.meet(m.begins, now, waited), now
			} else if begin := &all[m.ends]; begin.meeting.ID != 0 {
				p.Handler.Meeting(begin.meeting, begin.start, now)
			}
		}
	}
}
