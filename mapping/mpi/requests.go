package mpi

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/shim"
)

const maxRequests = 1 << 17

// requestTable holds the requests that the program has not given back.
type requestTable struct {
	byHandle      map[uint64]*request
	count         int
	posted        uint64
	spare         pool.Of[request]
	spareReceives pool.Of[receive]
	arrived       []arrivedReceive
}

type request struct {
	created int64
	// older has the same handle. MPI reuses one as soon as it is complete, which the completing
	// thread may not have recorded yet, and gives one handle to all sends that are done at once.
	older *request
	// copies counts the further requests that this one stands for, so that chains stay short.
	copies uint64
	role   shim.MPIRole // of the function that made it
	// envelope, bytes and address are what a persistent request does at each start.
	envelope envelope
	bytes    int64
	address  uint64
	active   bool
	receive  *receive
	sentOn   *channel
	fetched  event.Message
	// pairing counts the starts of a partitioned request, as its counterpart does.
	pairing *channel
	// collective says that every member of the envelope's communicator takes part.
	collective bool
}

func isPersistent(role shim.MPIRole) bool {
	switch role {
	case shim.RolePrepareSend, shim.RolePrepareReceive, shim.RolePreparePlain, shim.RolePrepareRooted,
		shim.RolePreparePartitionedSend, shim.RolePreparePartitionedReceive:
		return true
	default:
		return false
	}
}

// isBare says that completing the request tells nothing.
func (r *request) isBare() bool {
	return !isPersistent(r.role) && r.receive == nil && r.fetched.Bytes < 0
}

// listedRequest is one that a wait or a test has reported on.
type listedRequest struct {
	shim.MPIRequest
	cancelled bool
}

type arrivedReceive struct {
	receive *receive
	arrival shim.MPIArrival
}

// addRequest takes the request that a call made, with the receive that it posted.
func (p *Decoder) addRequest(end *shim.MPIEnd, now int64, call *openCall) {
	t := &p.requests
	r := t.spare.Get()
	*r = request{}
	r.created, r.older, r.role, r.active = now, t.byHandle[end.Request], call.role, !isPersistent(call.role)
	r.envelope, r.bytes, r.fetched, r.collective = call.outgoing(), end.Bytes, noMessage(), call.gathering != alone
	r.address = cmp.Or(call.buffers.Sent, call.buffers.Received)
	if len(call.sends) > 0 {
		r.sentOn = call.sends[0].channel
	}
	if len(call.receives) > 0 {
		r.receive = call.receives[0]
	}
	switch call.role {
	case shim.RoleFetch:
		r.fetched = call.fetched
	case shim.RolePrepareReceive:
		r.envelope = call.incoming()
	case shim.RolePreparePartitionedSend:
		r.pairing = p.pairUp(call, r.envelope, outgoing)
	case shim.RolePreparePartitionedReceive:
		r.envelope = call.incoming()
		r.pairing = p.pairUp(call, r.envelope, incoming)
	default:
	}
	switch {
	case r.older != nil && r.older.isBare() && r.isBare():
		r.older.copies, r.older.sentOn = r.older.copies+1, r.sentOn
		t.spare.Put(r)
	case t.count == maxRequests:
		p.unsure, p.comms.full = true, true
		if r.receive != nil {
			p.abandon(r.receive)
		}
		t.spare.Put(r)
	default:
		if t.byHandle == nil {
			t.byHandle = map[uint64]*request{}
		}
		t.byHandle[end.Request] = r
		t.count++
	}
}

// pairUp returns a channel that only a partitioned request and its counterpart have, or nil.
func (p *Decoder) pairUp(call *openCall, e envelope, direction lane) *channel {
	ch := p.comms.channel(e, direction|partitioned)
	if ch == nil {
		return nil
	}
	ch.count += call.times
	return &channel{id: combine(ch.id, ch.count), unsure: !p.isInOrder(&ch.users, call)}
}

// find returns the request that a handle meant when a call started, or nil.
func (t *requestTable) find(handle uint64, call *openCall) *request {
	r := t.byHandle[handle]
	for r != nil && r.older != nil && r.created > call.start {
		r = r.older
	}
	return r
}

func (t *requestTable) remove(handle uint64, r *request, times uint64) {
	switch newer := t.byHandle[handle]; {
	case r.copies >= times:
		r.copies -= times
		return
	case newer != r:
		for newer.older != r {
			newer = newer.older
		}
		newer.older = r.older
	case r.older != nil:
		t.byHandle[handle] = r.older
	default:
		delete(t.byHandle, handle)
	}
	t.count--
	t.spare.Put(r)
}

// listRequest takes one of a call's requests. All but waits and tests list theirs before they act.
func (p *Decoder) listRequest(call *openCall, e *shim.Entry) {
	listed := shim.PayloadOf[shim.MPIRequest](&e.Record)
	if call.role == shim.RoleWait || call.role == shim.RoleTest || call.role == shim.RoleStart {
		if len(call.listed) == maxRequests {
			p.unsure, p.comms.full = true, true
			return
		}
		call.listed = append(call.listed, listedRequest{*listed, e.Code != 0})
	}
	switch r := p.requests.find(listed.Handle, call); {
	case r == nil:
	case call.role == shim.RoleStart && !r.active:
		p.startRequest(call, r)
	case call.role == shim.RoleCancel && r.receive != nil:
		r.receive.cancel()
	case call.role == shim.RoleRelease:
		if r.receive != nil {
			p.release(call, r.receive)
		}
		p.requests.remove(listed.Handle, r, call.times)
	}
}

func (p *Decoder) startRequest(call *openCall, r *request) {
	r.active = true
	switch r.role {
	case shim.RolePrepareReceive:
		r.receive = p.postReceive(call, r.envelope)
		if r.receive != nil {
			r.receive.address = r.address
		}
	case shim.RolePrepareSend:
		if r.envelope.peer >= 0 {
			p.postSend(call, r.envelope, r.bytes)
			posted := &call.sends[len(call.sends)-1]
			r.sentOn, posted.Address = posted.channel, r.address
		}
	case shim.RolePreparePartitionedReceive:
		r.fetched = p.nextPartitioned(call, r)
	case shim.RolePreparePartitionedSend:
		call.sends = append(call.sends, send{Message: p.nextPartitioned(call, r), channel: r.pairing})
	default:
		collective := event.Message{Peer: -1, Tag: -1, Bytes: r.bytes}
		if r.role == shim.RolePrepareRooted {
			collective.Peer = p.comms.rootOf(r.envelope.comm, r.envelope.peer)
		}
		if collective.Bytes >= 0 {
			call.sends = append(call.sends, send{Message: collective})
		}
	}
}

func (p *Decoder) nextPartitioned(call *openCall, r *request) event.Message {
	message := r.envelope.message(r.bytes)
	if r.pairing != nil && !r.pairing.unsure {
		r.pairing.count += call.times
		if p.isInOrder(&r.pairing.users, call) {
			message.ID = r.pairing.messageID(r.pairing.count)
		}
	}
	return message
}

// completeRequests says whether any of them was active.
func (p *Decoder) completeRequests(call *openCall) (completed bool) {
	t := &p.requests
	t.arrived = t.arrived[:0]
	for _, listed := range call.listed {
		r := t.find(listed.Handle, call)
		completed = completed || r == nil || r.active
		if r == nil || !r.active {
			continue
		}
		if listed.cancelled && r.sentOn != nil {
			r.sentOn.unsure = true
		}
		switch {
		case r.fetched.Bytes >= 0:
			p.out.Received = append(p.out.Received, r.fetched)
		case r.receive == nil:
		case r.role == shim.RoleExchange: // MPICH leaves the status of MPI_Isendrecv empty
			p.out.Received = append(p.out.Received, p.release(call, r.receive))
		case listed.cancelled && r.receive.cancelling:
			p.withdraw(r.receive)
		default:
			t.arrived = append(t.arrived, arrivedReceive{r.receive, listed.Arrival})
		}
		t.finish(listed.Handle, r, call.times)
	}
	// In this order no wildcard is still open when a later receive needs to know what it got.
	slices.SortFunc(t.arrived, func(a, b arrivedReceive) int { return cmp.Compare(a.receive.order, b.receive.order) })
	for _, arrived := range t.arrived {
		p.out.Received = append(p.out.Received, p.resolve(call, arrived.receive, arrived.arrival))
	}
	return completed
}

func (t *requestTable) finish(handle uint64, r *request, times uint64) {
	if isPersistent(r.role) {
		r.active, r.receive = false, nil
	} else {
		t.remove(handle, r, times)
	}
}

// doubt applies a call that failed, and so may or may not have moved its messages.
func (p *Decoder) doubt(call *openCall) {
	for i := range call.sends {
		if call.sends[i].ID = 0; call.sends[i].channel != nil {
			call.sends[i].channel.unsure = true
		}
	}
	for _, listed := range call.listed {
		if r := p.requests.find(listed.Handle, call); r != nil {
			if r.receive != nil {
				p.abandon(r.receive)
			}
			p.requests.finish(listed.Handle, r, call.times)
		}
	}
	if call.role != shim.RoleStart { // whose receives were its requests'
		for _, r := range call.receives {
			p.abandon(r)
		}
	}
}

// keepMatched holds what MPI_Mprobe took until MPI_Mrecv comes for it.
func (p *Decoder) keepMatched(handle uint64, message event.Message) {
	if p.matched == nil {
		p.matched = map[uint64]event.Message{}
	}
	if len(p.matched) < maxRequests {
		p.matched[handle] = message
	} else {
		p.comms.full = true
	}
}

func (p *Decoder) takeMatched(handle uint64) event.Message {
	message, found := p.matched[handle]
	if !found {
		return noMessage()
	}
	delete(p.matched, handle)
	return message
}
