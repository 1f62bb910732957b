package mpi_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
)

const worldHandle = 1

// mpiRank plays the MPI library of one rank. A function's number is its role.
type mpiRank struct {
	mapper  *mapping.Mapper
	entry   shim.Entry
	ring    int
	flags   shim.Flags
	repeats int64
	notices []string
	onCall  func(*event.Call)
	// What the last call carried.
	sends    uint64
	received []event.Message
}

func (r *mpiRank) Call(c *event.Call) {
	r.sends, r.received = c.Sends, append(r.received[:0], c.Received...)
	if r.onCall != nil {
		r.onCall(c)
	}
}

func newMPIRank(rank int32) *mpiRank {
	r := &mpiRank{}
	r.mapper = mapping.New(mapping.Options{
		Handler: event.Join(r), Nanos: func(ticks uint64) int64 { return int64(ticks) },
		Notify: func(line string) { r.notices = append(r.notices, line) },
	})
	for role := range shim.RoleControl + 1 {
		r.mapper.Consume(&shim.Entry{Record: shim.Record{Kind: shim.RecordMPIFunction, Code: int32(role)}, Text: []byte("MPI_Call")})
	}
	r.put(shimtest.Record(shim.RecordMPIWorld, 0, shim.SightAll, shim.MPIWorld{World: worldHandle, Self: 2, Rank: rank, Size: 3}))
	return r
}

func (r *mpiRank) put(record shim.Record) {
	record.Flags |= r.flags
	r.entry = shim.Entry{Record: record, Ring: r.ring, Nanos: r.entry.Nanos + 1, Repeats: r.repeats}
	r.mapper.Consume(&r.entry)
}

func (r *mpiRank) begin(role shim.MPIRole, peer, tag int32) {
	r.put(shimtest.Record(shim.RecordMPIBegin, 0, int32(role), shim.MPIBegin{Comm: worldHandle, Dest: peer, Tag: tag, Source: peer, SourceTag: tag}))
}

func (r *mpiRank) list(handle uint64, arrival shim.MPIArrival, cancelled bool) {
	record := shimtest.Record(shim.RecordMPIRequest, 0, 0, shim.MPIRequest{Handle: handle, Arrival: arrival})
	if cancelled {
		record.Code = 1
	}
	r.put(record)
}

func (r *mpiRank) end(end shim.MPIEnd) { r.put(shimtest.Record(shim.RecordMPIEnd, 0, 0, end)) }

// send sends to rank 0 and returns the message's id.
func (r *mpiRank) send(tag int32) uint64 {
	r.begin(shim.RoleSend, 0, tag)
	r.end(shim.MPIEnd{})
	return r.sends
}

func (r *mpiRank) post(handle uint64, source, tag int32) {
	r.begin(shim.RoleReceive, source, tag)
	r.end(shim.MPIEnd{Request: handle})
}

func (r *mpiRank) onRequest(role shim.MPIRole, handle uint64, arrival shim.MPIArrival) {
	r.begin(role, 0, 0)
	r.list(handle, arrival, false)
	r.end(shim.MPIEnd{})
}

// wait returns the id of what arrived from rank 1.
func (r *mpiRank) wait(handle uint64, tag int32) uint64 {
	r.onRequest(shim.RoleWait, handle, shim.MPIArrival{Source: 1, Tag: tag})
	return r.received[0].ID
}

// queues matches messages to receives at rank 0 as the MPI standard says. A message's size is its
// index in ids.
type queues struct {
	senders    [3]*mpiRank
	ids        []uint64
	unexpected []shim.MPIArrival
	posted     []*postedReceive
	requests   []*postedReceive
}

type postedReceive struct {
	handle          uint64
	source, tag     int32
	got             shim.MPIArrival
	done, cancelled bool
}

func (p *postedReceive) takes(m shim.MPIArrival) bool {
	if p.done || p.source != m.Source && p.source != shim.RankAny || p.tag != m.Tag && p.tag != shim.TagAny {
		return false
	}
	p.got, p.done = m, true
	return true
}

func (q *queues) send(source, tag int32) {
	message := shim.MPIArrival{Source: source, Tag: tag, Bytes: int64(len(q.ids))}
	q.ids = append(q.ids, q.senders[source].send(tag))
	if !slices.ContainsFunc(q.posted, func(p *postedReceive) bool { return p.takes(message) }) {
		q.unexpected = append(q.unexpected, message)
	}
}

func (q *queues) post(p *postedReceive) {
	for p.handle = 1; slices.ContainsFunc(q.requests, func(o *postedReceive) bool { return o.handle == p.handle }); {
		p.handle++
	}
	if at := slices.IndexFunc(q.unexpected, p.takes); at >= 0 {
		q.unexpected = slices.Delete(q.unexpected, at, at+1)
	}
	q.posted, q.requests = append(q.posted, p), append(q.requests, p)
}

// playReceives makes random calls, and counts the messages that were received and those with an id.
func playReceives(t *testing.T, random *rand.Rand, wildcards, giveUp bool) (received, identified int) {
	r, q := newMPIRank(0), queues{senders: [3]*mpiRank{1: newMPIRank(1), 2: newMPIRank(2)}}
	for range 120 {
		source, tag := 1+random.Int32N(2), random.Int32N(2)
		switch action := random.IntN(20); {
		case action < 6:
			q.send(source, tag)
		case action < 12 || len(q.requests) == 0:
			p := &postedReceive{source: source, tag: tag}
			if wildcards && random.IntN(4) == 0 {
				p.source = shim.RankAny
			}
			if wildcards && random.IntN(4) == 0 {
				p.tag = shim.TagAny
			}
			q.post(p)
			r.post(p.handle, p.source, p.tag)
		case action == 12 && giveUp:
			p := q.requests[random.IntN(len(q.requests))]
			p.cancelled, p.done = p.cancelled || !p.done, true
			r.onRequest(shim.RoleCancel, p.handle, shim.MPIArrival{})
		case action == 13 && giveUp:
			at := random.IntN(len(q.requests))
			r.onRequest(shim.RoleRelease, q.requests[at].handle, shim.MPIArrival{})
			q.requests = slices.Delete(q.requests, at, at+1)
		default:
			random.Shuffle(len(q.requests), func(i, j int) { q.requests[i], q.requests[j] = q.requests[j], q.requests[i] })
			r.begin(shim.RoleWait, 0, 0)
			q.requests = slices.DeleteFunc(q.requests, func(p *postedReceive) bool {
				completes := p.done && random.IntN(2) == 0
				if completes {
					r.list(p.handle, p.got, p.cancelled)
				}
				return completes
			})
			r.end(shim.MPIEnd{})
			for _, message := range r.received {
				if received++; message.ID == q.ids[message.Bytes] {
					identified++
				} else if message.ID != 0 {
					t.Fatalf("message %d got the id of message %d", message.Bytes, slices.Index(q.ids, message.ID))
				}
			}
		}
	}
	return received, identified
}

func TestAReceiveHasItsOwnSendsIDOrNone(t *testing.T) {
	for _, test := range []struct {
		wildcards, giveUp bool
		leastPercent      int
	}{{false, false, 100}, {true, false, 70}, {false, true, 70}, {true, true, 30}} {
		t.Run(fmt.Sprintf("%+v", test), func(t *testing.T) {
			var received, identified int
			for seed := range uint64(500) {
				all, sure := playReceives(t, rand.New(rand.NewPCG(seed, 0)), test.wildcards, test.giveUp)
				received, identified = received+all, identified+sure
			}
			if received == 0 || 100*identified < test.leastPercent*received {
				t.Errorf("only %d of %d receives have an id", identified, received)
			}
		})
	}
}

func TestAHandleMayBeReusedBeforeItsCompletionIsRecorded(t *testing.T) {
	sender, r := newMPIRank(1), newMPIRank(0)
	first, second := sender.send(0), sender.send(1)
	r.post(7, 1, 0)
	r.begin(shim.RoleWait, 0, 0)
	r.ring = 1
	r.post(7, 1, 1)
	r.ring = 0
	r.list(7, shim.MPIArrival{Source: 1}, false)
	r.end(shim.MPIEnd{})
	earlier := r.received[0].ID
	if got := []uint64{earlier, r.wait(7, 1)}; !slices.Equal(got, []uint64{first, second}) {
		t.Errorf("got ids %x, want %x and %x", got, first, second)
	}
}

func TestCallsThatOverlapOnOneChannelGetNoIDButAreCounted(t *testing.T) {
	alone := newMPIRank(1)
	alone.send(0)
	alone.send(0)
	third := alone.send(0)

	sender := newMPIRank(1)
	sender.begin(shim.RoleSend, 0, 0)
	sender.ring = 1
	inner := sender.send(0)
	sender.ring = 0
	sender.end(shim.MPIEnd{})
	outer := sender.sends
	if got := []uint64{inner, outer, sender.send(0)}; !slices.Equal(got, []uint64{0, 0, third}) {
		t.Errorf("the sends have ids %x", got)
	}

	r := newMPIRank(0)
	r.begin(shim.RoleReceive, shim.RankAny, 0)
	r.ring = 1
	r.post(2, 1, 0)
	r.ring = 0
	r.end(shim.MPIEnd{Request: 1})
	r.post(3, 1, 0)
	if got := []uint64{r.wait(1, 0), r.wait(2, 0), r.wait(3, 0)}; !slices.Equal(got, []uint64{0, 0, third}) {
		t.Errorf("the receives have ids %x", got)
	}
}

func TestNoIDFollowsALostRecordOrLeaveToOvertake(t *testing.T) {
	for _, flag := range []shim.Flags{shim.FlagMPIGap, shim.FlagMPIOvertaking} {
		r := newMPIRank(0)
		r.post(1, 1, 0)
		before := r.send(0)
		r.flags = flag
		r.begin(shim.RoleConfigure, 0, 0)
		r.end(shim.MPIEnd{})
		r.flags = 0
		if sent, received := r.send(0), r.wait(1, 0); before == 0 || sent != 0 || received != 0 {
			t.Errorf("flag %d: ids %x before, %x and %x after", flag, before, sent, received)
		}
	}
}

func TestPastTheLimitOfTagsOnlyKnownOnesGetIDs(t *testing.T) {
	const limit = 131_072
	r := newMPIRank(1)
	for tag := range int32(limit) {
		if r.send(tag) == 0 {
			t.Fatalf("tag %d has no id", tag)
		}
	}
	if r.send(limit) != 0 || r.send(limit+1) != 0 || r.send(0) == 0 || len(r.notices) != 1 {
		t.Errorf("want no id for new tags, and one notice; got %q", r.notices)
	}
}

// So many that the trees are deep, and that a step which walks all that is open is noticed.
func TestManyOpenRequestsMayBeCompletedInAnyOrder(t *testing.T) {
	const count = 50_000
	sender := newMPIRank(1)
	want := make([]uint64, count)
	for i := range want {
		want[i] = sender.send(0)
	}
	reversed := make([]int, count)
	for i := range reversed {
		reversed[i] = count - 1 - i
	}
	for name, order := range map[string][]int{"reversed": reversed, "shuffled": rand.New(rand.NewPCG(1, 2)).Perm(count)} {
		t.Run(name, func(t *testing.T) {
			exact, wild := newMPIRank(0), newMPIRank(0)
			for i := range uint64(count) {
				exact.post(1+i, 1, 0)
				wild.post(1+i, shim.RankAny, 0)
			}
			for _, i := range order {
				// A wildcard is certain once all earlier ones are, as the first always is.
				got, maybe := exact.wait(uint64(1+i), 0), wild.wait(uint64(1+i), 0)
				if got != want[i] || maybe != want[i] && (maybe != 0 || i == 0) {
					t.Fatalf("receive %d has id %x, and %x as a wildcard; want %x", i, got, maybe, want[i])
				}
			}
		})
	}
}

func TestSendsThatShareAHandleDoNotFillTheTable(t *testing.T) {
	const count, shared = 140_000, 7
	r := newMPIRank(1)
	r.begin(shim.RoleWait, 0, 0)
	r.ring = 1
	for range count {
		r.begin(shim.RoleSend, 0, 0)
		r.end(shim.MPIEnd{Request: shared})
	}
	r.ring = 0
	for range count / 2 {
		r.list(shared, shim.MPIArrival{}, false)
	}
	r.end(shim.MPIEnd{})
	if r.send(0) == 0 || len(r.notices) > 0 {
		t.Errorf("ids have stopped: %q", r.notices)
	}
}

func TestAHugeStartallOverlapsWithAnyOtherThreadsSend(t *testing.T) {
	const count = 1000
	r := newMPIRank(1)
	for i := range uint64(count) {
		r.begin(shim.RolePrepareSend, 0, 0)
		r.end(shim.MPIEnd{Request: 1 + i})
	}
	r.begin(shim.RoleStart, 0, 0)
	for i := range uint64(count) {
		r.list(1+i, shim.MPIArrival{}, false)
	}
	r.ring = 1
	inner := r.send(0)
	r.ring = 0
	r.end(shim.MPIEnd{})
	if outer := r.sends; inner != 0 || outer != 0 || r.send(0) == 0 {
		t.Errorf("the sends that overlap have ids %x and %x, and the next has %x", inner, outer, r.sends)
	}
}

func exchange(r *mpiRank) {
	r.post(1, 1, 0)
	r.send(0)
	r.wait(1, 0)
}

func TestWarmMPICallsAllocateNothing(t *testing.T) {
	r := newMPIRank(0)
	if allocations := testing.AllocsPerRun(1000, func() { exchange(r) }); allocations != 0 {
		t.Errorf("got %v allocations", allocations)
	}
}

func BenchmarkMPIExchange(b *testing.B) {
	for r := newMPIRank(0); b.Loop(); {
		exchange(r)
	}
}

func TestAMessageHasItsBuffersAddress(t *testing.T) {
	const sent, received = 0x1000, 0x2000
	r := newMPIRank(0)
	var got []uint64
	r.onCall = func(c *event.Call) {
		if c.Sent || len(c.Received) > 0 {
			got = append(got, c.Message.Address)
		}
	}
	call := func(role shim.MPIRole, buffers shim.MPIBuffers, request uint64) {
		r.begin(role, 1, 0)
		r.put(shimtest.Record(shim.RecordMPIBuffers, 0, 0, buffers))
		r.end(shim.MPIEnd{Request: request, Arrival: shim.MPIArrival{Source: 1}})
	}
	call(shim.RoleSend, shim.MPIBuffers{Sent: sent}, 0)
	call(shim.RoleReceive, shim.MPIBuffers{Received: received}, 1)
	r.wait(1, 0)
	call(shim.RolePrepareSend, shim.MPIBuffers{Sent: sent}, 2)
	call(shim.RolePrepareReceive, shim.MPIBuffers{Received: received}, 3)
	r.onRequest(shim.RoleStart, 2, shim.MPIArrival{})
	r.onRequest(shim.RoleStart, 3, shim.MPIArrival{})
	r.wait(3, 0)
	r.send(0)
	if want := []uint64{sent, received, sent, received, 0}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
