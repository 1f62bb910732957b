package mpi

// This file numbers the collectives at which all members meet.

import (
	"slices"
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

func (p *Decoder) meet(call *openCall) (meeting event.Meeting) {
	c := call.comm
	if !c.canMeet() || !call.meets(&c.collected) {
		return meeting
	}
	worked := call.start - p.initialized - p.Timeline.Waited()
	c.meetings += call.times
	meeting = event.Meeting{Size: c.size, Work: max(0, worked-c.worked)}
	if p.isInOrder(&c.users, call) && !p.unsure {
		meeting.ID = c.meetingID(c.meetings)
	}
	if c.untimed {
		meeting.Work = -1
	}
	c.worked, c.untimed = worked, call.times > 1 || call.paused
	p.cadence.add(call)
	return meeting
}

// cadence remembers how far apart the latest single meetings were.
type cadence struct {
	first, last int64
	summed      bool
	intervals   [64]int64
	next        int
}

func (c *cadence) add(call *openCall) {
	if c.first == 0 {
		c.first = call.start
	} else if !c.summed && call.times == 1 {
		c.intervals[c.next], c.next = call.start-c.last, (c.next+1)%len(c.intervals)
	}
	c.last, c.summed = call.start, call.times > 1
}

// chance is the most that a meeting like one of the latest has to be sampled.
func (c *cadence) chance(latest int) float64 {
	var longest int64
	for age := range min(latest, len(c.intervals)) {
		longest = max(longest, c.intervals[(c.next+len(c.intervals)-1-age)%len(c.intervals)])
	}
	if longest == 0 {
		return 1
	}
	return float64(longest) / event.MeetingSpacing(c.last-c.first)
}

// passMeetings counts one communicator's meetings in one pass of a loop.
type passMeetings struct {
	comm      *communicator
	count     int64
	collected bool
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

// Foldable says how many of a loop's next passes may be added up. It stops short of a meeting that
// the sample may want, and of the meeting before that one, from which its work is measured.
func (p *Decoder) Foldable(ring int, pass []shim.Record, passes int64) int64 {
	if p.innermost(ring) != nil {
		return 0
	}
	all, total := make([]passMeetings, 0, 8), 0
	for i := range pass {
		record := &pass[i]
		if record.Kind != shim.RecordMPIBegin || !p.knows(record.Code) {
			continue
		}
		if !canBeSummed(p.functions[record.Code].role) {
			return 0
		}
		p.summing = true
		c := p.comms.find(shim.PayloadOf[shim.MPIBegin](record).Comm)
		if !c.canMeet() || p.unsure {
			continue
		}
		at := slices.IndexFunc(all, func(m passMeetings) bool { return m.comm == c })
		if at < 0 {
			at, all = len(all), append(all, passMeetings{comm: c, collected: c.collected})
		}
		if p.functions[record.Code].meets(&all[at].collected) {
			all[at].count++
			total++
		}
	}
	chance := p.cadence.chance(total)
	for _, m := range all {
		for ahead := int64(0); m.count > 0 && ahead <= passes*m.count; ahead++ {
			if (event.Meeting{ID: m.comm.meetingID(m.comm.meetings + 1 + uint64(ahead))}).Lot() <= chance {
				passes = max(ahead-1, 0) / m.count
				break
			}
		}
	}
	return passes
}
