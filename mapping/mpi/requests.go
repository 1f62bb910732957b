package mpi

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/internal/pool"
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
	role  shim.MPIRole // of the function that made it
	// envelope and bytes are what a persistent request does at each start.
	envelope envelope
	bytes    int64
	active   bool
	receive  *receive
	sentOn   *channel
	fetched  event.Message
}

func (r *request) isPersistent() bool {
	return r.role == shim.RolePrepareSend || r.role == shim.RolePrepareReceive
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

// addRequest returns nil if the table is full.
func (p *Decoder) addRequest(handle uint64, now int64, call *openCall) *request {
	t := &p.requests
	if t.count == maxRequests {
		p.unsure, p.comms.full = true, true
		return nil
	}
	if t.byHandle == nil {
		t.byHandle = map[uint64]*request{}
	}
	r := t.spare.Get()
	*r = request{created: now, older: t.byHandle[handle], role: call.role, envelope: call.outgoing(), fetched: noMessage()}
	r.active = !r.isPersistent()
	if call.role == shim.RolePrepareReceive {
		r.envelope = call.incoming()
	}
	if len(call.sends) > 0 {
		r.sentOn = call.sends[0].channel
	}
	t.byHandle[handle] = r
	t.count++
	return r
}

// find returns the request that a handle meant when a call started, or nil.
func (t *requestTable) find(handle uint64, call *openCall) *request {
	r := t.byHandle[handle]
	for r != nil && r.older != nil && r.created > call.start {
		r = r.older
	}
	return r
}

func (t *requestTable) remove(handle uint64, r *request) {
	switch newer := t.byHandle[handle]; {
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
		r.receive.cancelling = true
	case call.role == shim.RoleRelease:
		if r.receive != nil {
			p.release(r.receive)
		}
		p.requests.remove(listed.Handle, r)
	}
}

func (p *Decoder) startRequest(call *openCall, r *request) {
	r.active = true
	if r.role == shim.RolePrepareReceive {
		r.receive = p.postReceive(call, r.envelope)
	} else if r.envelope.peer >= 0 {
		p.postSend(call, r.envelope, r.bytes)
		r.sentOn = call.sends[len(call.sends)-1].channel
	}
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
			p.out.Received = append(p.out.Received, p.release(r.receive))
		case listed.cancelled && r.receive.cancelling:
			p.withdraw(r.receive)
		default:
			t.arrived = append(t.arrived, arrivedReceive{r.receive, listed.Arrival})
		}
		t.finish(listed.Handle, r)
	}
	// In this order no wildcard is still open when a later receive needs to know what it got.
	slices.SortFunc(t.arrived, func(a, b arrivedReceive) int { return cmp.Compare(a.receive.order, b.receive.order) })
	for _, arrived := range t.arrived {
		p.out.Received = append(p.out.Received, p.resolve(arrived.receive, arrived.arrival))
	}
	return completed
}

func (t *requestTable) finish(handle uint64, r *request) {
	r.active, r.receive = false, nil
	if !r.isPersistent() {
		t.remove(handle, r)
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
			p.requests.finish(listed.Handle, r)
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
