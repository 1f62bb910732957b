package mpi

import (
	"encoding/binary"
	"slices"

	"github.com/omptel/omptel/shim"
)

const (
	maxCommunicators = 1 << 14
	maxMembers       = 1 << 24 // of all communicators together

	worldID, selfID = 1, 2
)

// communicator is one whose making was seen. Any other is a nil one, whose messages get no ids and
// whose peers are unknown.
type communicator struct {
	// id is equal on all members, though their handles differ. It is 0 if they cannot agree on one.
	id uint64
	// size and members describe the group that its ranks refer to, which is the remote one if it has
	// two. Members holds world ranks, and is nil where they are the communicator's own.
	size         int32
	members      []int32
	hasTwoGroups bool
	// children counts the communicators made from this one, by their members.
	children  map[uint64]uint64
	channels  map[uint64]*channel
	wildcards map[uint64]queue
	abandoned []envelope
	// meetings counts them, and worked is the rank's time outside MPI up to the last.
	meetings uint64
	worked   int64
	users    users
	// untimed says that its last meeting came during a pause.
	untimed bool
	// collected says that its last collective brought data to a root.
	collected bool
	// unordered says that the program lets messages overtake one another.
	unordered bool
	// full says that a channel was refused. It could not be counted from its start later.
	full bool
}

// worldRank is negative where it is unknown.
func (c *communicator) worldRank(rank int32) int32 {
	switch {
	case c == nil || rank < 0 || rank >= c.size:
		return -1
	case c.members == nil:
		return rank
	default:
		return max(c.members[rank], -1)
	}
}

// canMeet says whether its collectives can be meetings.
func (c *communicator) canMeet() bool { return c != nil && c.id != 0 && c.size > 1 && !c.hasTwoGroups }

type communicators struct {
	world             *communicator
	rank              int32
	byHandle          map[uint64]*communicator
	channels, members int
	// full says that some table has refused an entry, and warned that the user was told.
	full, warned bool
}

func (cs *communicators) start(world *shim.MPIWorld) {
	*cs = communicators{rank: world.Rank, byHandle: map[uint64]*communicator{}}
	cs.world = &communicator{id: worldID, size: world.Size}
	cs.add(world.World, cs.world)
	cs.add(world.Self, &communicator{id: selfID, size: 1, members: []int32{world.Rank}})
}

func (cs *communicators) find(handle uint64) *communicator { return cs.byHandle[handle] }

// rootOf returns the world rank of a collective's root.
func (cs *communicators) rootOf(c *communicator, root int32) int32 {
	if root == shim.RankRoot && cs.world != nil {
		return cs.rank
	}
	return c.worldRank(root)
}

func (cs *communicators) add(handle uint64, c *communicator) {
	if len(cs.byHandle) == maxCommunicators || cs.members+len(c.members) > maxMembers {
		cs.full = true
		return
	}
	c.children, c.channels, c.wildcards = map[uint64]uint64{}, map[uint64]*channel{}, map[uint64]queue{}
	cs.byHandle[handle] = c
	cs.members += len(c.members)
}

// free leaves the communicator to the requests that still use it.
func (cs *communicators) free(handle uint64) {
	if c := cs.byHandle[handle]; c != nil {
		delete(cs.byHandle, handle)
		cs.channels -= len(c.channels) + len(c.children)
		cs.members -= len(c.members)
	}
}

func (cs *communicators) appendMembers(members []int32, ranks []byte) []int32 {
	for ; len(ranks) >= 4 && len(members) <= maxMembers; ranks = ranks[4:] {
		members = append(members, int32(binary.NativeEndian.Uint32(ranks)))
	}
	return members
}

// create names a new communicator after its parent, its members, and how many of the parent's
// children had these members before. Every member took part in making each of those.
func (cs *communicators) create(call *openCall, handle uint64) *communicator {
	cs.free(handle)
	parent := call.comm
	if handle == 0 || cs.world == nil || parent == nil && call.role != shim.RoleCreate {
		return nil
	}
	if call.name == "MPI_Intercomm_create" { // its two sides come from different communicators
		parent = cs.world
	}
	child, kin := childOf(parent, call)
	if parent != nil && parent.id != 0 && !slices.ContainsFunc(child.members, func(rank int32) bool { return rank < 0 }) {
		if parent.children[kin] == 0 && !cs.admit(parent) {
			return nil
		}
		parent.children[kin]++
		child.id = combine(combine(parent.id, kin), parent.children[kin])
	}
	child.unordered = child.id == 0 || parent.unordered
	cs.add(handle, child)
	return child
}

// childOf returns a new communicator's groups, and a hash of them that is equal on all its members.
func childOf(parent *communicator, call *openCall) (child *communicator, kin uint64) {
	if call.role != shim.RoleCreate {
		return &communicator{size: parent.size, members: parent.members, hasTwoGroups: parent.hasTwoGroups}, 0
	}
	hash := func(group []int32) uint64 {
		sum := combine(1, uint64(call.Tag)) // threads tell their calls apart by tag
		for _, rank := range group {
			sum = combine(sum, uint64(rank))
		}
		return sum
	}
	if call.remote == nil {
		return &communicator{size: int32(len(call.members)), members: call.members}, hash(call.members)
	}
	// A sum is the same from either side.
	return &communicator{size: int32(len(call.remote)), members: call.remote, hasTwoGroups: true}, hash(call.members) + hash(call.remote)
}

// lane keeps apart the channels of one peer and tag. Its bits are those that neither has.
type lane uint64

const (
	incoming    lane = 0
	outgoing    lane = 1 << 63
	partitioned lane = 1 << 31 // these match only one another, once, when they are prepared
)

// channel returns nil for a wildcard, and for what cannot be followed.
func (cs *communicators) channel(e envelope, lane lane) *channel {
	if e.tag < 0 || e.comm.worldRank(e.peer) < 0 {
		return nil
	}
	key := pair(e.peer, e.tag) | uint64(lane)
	ch := e.comm.channels[key]
	if ch == nil && cs.admit(e.comm) {
		from, to := e.comm.worldRank(e.peer), cs.rank
		if lane&outgoing != 0 {
			from, to = to, from
		}
		ch = &channel{id: combine(combine(e.comm.id, pair(from, to)), uint64(e.tag)|uint64(lane&partitioned))}
		e.comm.channels[key] = ch
	}
	return ch
}

// admit makes space for one more of a communicator's counters.
func (cs *communicators) admit(c *communicator) bool {
	if c.full || cs.channels >= maxChannels {
		c.full, cs.full = true, true
		return false
	}
	cs.channels++
	return true
}
