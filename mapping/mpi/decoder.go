package mpi

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/scope"
	"github.com/omptel/omptel/mapping/source"
	"github.com/omptel/omptel/mapping/timeline"
	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/shim"
)

const (
	maxFunctions = 1024
	maxOpenCalls = 4 * shim.MaxRings // calls nest only inside callbacks
)

// Options connect a Decoder to the run.
type Options struct {
	Handler  event.Handler
	Scopes   *scope.Decoder
	Sources  *source.Resolver
	Timeline *timeline.Timeline
	Lost     event.Losses
	// Nanos converts a recent reading of the records' clock to wall time.
	Nanos  func(ticks uint64) int64
	Notify func(line string)
	// Damaged counts the records that were skipped so far. It may be nil.
	Damaged func() int64
}

// Decoder turns the records of the MPI library into Calls.
type Decoder struct {
	Options
	// StoodAside says that the library could not trace the program's MPI, and that the user was told.
	StoodAside bool

	functions []function
	open      []*openCall
	spare     pool.Of[openCall]
	requests  requestTable
	matched   map[uint64]event.Message // by MPI_Message
	comms     communicators
	pollRuns  map[uint64]pollRun
	moments   []moment
	out       event.Call
	// probed is how long each ring's thread has polled or probed for the message that it receives next.
	probed []int64
	// initialized is when MPI_Init ended.
	initialized int64
	// summing says that passes of a loop with MPI calls may have been added up.
	summing bool
	// unsure says that some message may have passed uncounted, so that no id can be trusted.
	unsure bool
}

type function struct {
	name string
	role shim.MPIRole
	gathering
	polls bool
}

// openCall is a call between its begin and its end.
type openCall struct {
	function
	shim.MPIBegin
	ring     int
	start    int64
	times    uint64 // how many passes of a loop it stands for
	scope    *event.Scope
	site     *event.Site
	callers  *event.Callers
	stay     *timeline.Stay // nil during a pause
	comm     *communicator
	sends    []send
	receives []*receive
	listed   []listedRequest
	// members and remote are the groups of a communicator that it makes.
	members, remote []int32
	buffers         shim.MPIBuffers
	fetched         event.Message
	meeting         event.Meeting
	// moment is the index of its begin, in an added-up pass.
	moment int
	// betweenPolls is event.Call.BetweenPolls.
	betweenPolls int64
	// paused says that it only keeps the counts true, and crowded that any of its messages may
	// overlap with another thread's.
	paused, crowded bool
}

func noMessage() event.Message { return event.Message{Peer: -1, Tag: -1, Bytes: -1} }

// Consume takes the records from shim.RecordFirstMPI on.
func (p *Decoder) Consume(e *shim.Entry) {
	if e.Flags&shim.FlagMPIGap != 0 || p.Damaged != nil && p.Damaged() > 0 {
		p.unsure = true
	}
	switch e.Kind {
	case shim.RecordMPIFunction:
		if len(p.functions) < maxFunctions {
			name, role := source.Clean(string(e.Text), source.MaxName), shim.MPIRole(e.Code)
			p.functions = append(p.functions, function{name, role, gatheringOf(name, role), isPoll(name, role)})
		}
	case shim.RecordMPIWorld:
		p.consumeWorld(e)
	case shim.RecordMPIPolls:
		p.consumePolls(e)
	case shim.RecordMPIBegin:
		p.beginCall(e)
	default:
		switch call := p.innermost(e.Ring); {
		case call == nil:
			p.unsure = true
		case e.Kind == shim.RecordMPIRequest:
			p.listRequest(call, e)
		case e.Kind == shim.RecordMPIBuffers:
			call.buffers = *shim.PayloadOf[shim.MPIBuffers](&e.Record)
		case e.Kind == shim.RecordMPIMembers && e.Code != 0:
			call.remote = p.comms.appendMembers(call.remote, e.Text)
		case e.Kind == shim.RecordMPIMembers:
			call.members = p.comms.appendMembers(call.members, e.Text)
		case e.Kind == shim.RecordMPIEnd:
			p.endCall(call, e)
		}
	}
}

func (p *Decoder) consumeWorld(e *shim.Entry) {
	p.StoodAside = e.Code != shim.SightAll
	switch e.Code {
	case shim.SightAll:
		world := shim.PayloadOf[shim.MPIWorld](&e.Record)
		p.comms.start(world)
		if world.Rank >= 0 && world.Rank < world.Size {
			p.Handler.World(int(world.Rank), int(world.Size))
		}
	case shim.SightOtherABI:
		p.Notify("omptel's preloaded library was built for another MPI, so MPI calls are not traced; 'omptel doctor PROGRAM' says more")
	case shim.SightBypassed:
		p.Notify("MPI calls were not traced: the program, or another tool, called MPI_Init in the MPI library itself, " +
			"which bypasses omptel's preloaded library (as with dlsym on its handle, or RTLD_DEEPBIND)")
	case shim.SightStub:
		p.Notify("MPI calls are not traced: MPI_Init did not start the MPI that is loaded, as when a stub library comes before it")
	case shim.SightRivals:
		p.Notify("MPI calls are missing from the trace, since the program opened two libraries that define the same MPI function " +
			"(two MPIs, or one and a stub or a tool); link or preload the library that the whole program should use")
	}
}

func (p *Decoder) knows(function int32) bool {
	return uint32(function) < uint32(len(p.functions)) && p.functions[function].name != ""
}

func (p *Decoder) innermost(ring int) *openCall {
	for _, call := range slices.Backward(p.open) {
		if call.ring == ring {
			return call
		}
	}
	return nil
}

func (p *Decoder) beginCall(e *shim.Entry) {
	if !p.knows(e.Code) {
		p.unsure = true
		p.Lost.Add(event.LostRecords, 1)
		return
	}
	if len(p.open) == maxOpenCalls {
		p.abandonCall(p.open[0], e.Nanos, false)
	}
	call := p.spare.Get()
	// Field by field, here and for the output: a literal of this size is built aside and copied.
	call.function, call.MPIBegin = p.functions[e.Code], *shim.PayloadOf[shim.MPIBegin](&e.Record)
	call.ring, call.start, call.scope = e.Ring, e.Nanos, scope.Retain(p.Scopes.Current(e.Ring))
	call.sends, call.receives, call.listed, call.members = call.sends[:0], call.receives[:0], call.listed[:0], nil
	call.remote, call.buffers = nil, shim.MPIBuffers{}
	call.comm, call.paused, call.crowded = p.comms.find(call.Comm), e.Flags&shim.FlagMPIPaused != 0, false
	call.times, p.summing = uint64(e.Repeats)+1, p.summing || e.Repeats > 0
	p.open = append(p.open, call)
	call.site, call.stay = p.Sources.Site(0, call.Code), nil
	call.callers = p.Sources.Callers(e.Ring, uint32(call.Path), call.Code, call.site, call.scope)
	if !call.polls {
		p.enter(call)
	}
	p.beginMeeting(call)

	switch call.role {
	case shim.RoleSend:
		p.postSend(call, call.outgoing(), -1)
	case shim.RoleReceive, shim.RoleMatch:
		p.postReceive(call, call.incoming())
	case shim.RoleExchange:
		p.postSend(call, call.outgoing(), -1)
		p.postReceive(call, call.incoming())
	case shim.RoleFetch:
		call.fetched = p.takeMatched(call.Handle)
	case shim.RoleFree: // now, because another thread may be given the handle before the end
		p.comms.free(call.Comm)
	default:
	}
}

func (c *openCall) outgoing() envelope { return envelope{c.comm, c.Dest, c.Tag} }
func (c *openCall) incoming() envelope { return envelope{c.comm, c.Source, c.SourceTag} }

func (p *Decoder) endCall(call *openCall, e *shim.Entry) {
	end := shim.PayloadOf[shim.MPIEnd](&e.Record)
	if end.Started != 0 {
		call.start = min(call.start, max(p.Nanos(end.Started), call.scope.Start))
	}
	if call.polls && e.Flags&shim.FlagMPINothing == 0 {
		p.enter(call)
	}
	out := p.describeCall(call, e.Nanos)
	p.leave(call, out)
	switch {
	case e.Flags&shim.FlagMPINothing != 0 && (call.role == shim.RoleMatch || call.role == shim.RoleInit):
		for _, r := range call.receives {
			p.withdraw(r)
		}
	case e.Code != 0:
		out.Error = cmp.Or(source.Clean(string(e.Text), source.MaxName), "MPI returned an error")
		p.doubt(call)
		p.emitCall(call)
	default:
		if p.conclude(call, end, e) {
			p.emitCall(call)
		}
	}
	p.endMeeting(call, out)
	p.closeCall(call)
	if p.comms.full && !p.comms.warned {
		p.comms.warned = true
		p.Notify("the program has more MPI requests, tags or communicators than can be followed; some receives are not linked to sends")
	}
}

// describeCall starts the output with what the call's arguments say.
func (p *Decoder) describeCall(call *openCall, end int64) *event.Call {
	out := &p.out
	out.Start, out.End, out.Incomplete, out.Died = call.start, max(end, call.start), false, false
	out.Repeats = int64(call.times) - 1
	out.Function, out.Thread, out.Site, out.Scope = call.name, p.Scopes.ThreadID(call.ring), call.site, call.scope
	out.Error, out.Message, out.Sends, out.Received, out.Polls, out.PollTime = "", noMessage(), 0, out.Received[:0], 0, 0
	out.Sent, out.Waited, out.BetweenPolls, out.Meeting = false, 0, 0, call.meeting
	out.Nested, out.Listening, out.Continued, out.Callers = 0, false, false, call.callers
	switch call.role {
	case shim.RoleRooted, shim.RolePrepareRooted, shim.RoleSpawn:
		out.Message.Peer = p.comms.rootOf(call.comm, call.Dest)
	case shim.RoleSend, shim.RolePrepareSend, shim.RolePreparePartitionedSend, shim.RoleExchange:
		out.Message = call.outgoing().message(-1)
	case shim.RoleReceive, shim.RolePrepareReceive, shim.RolePreparePartitionedReceive, shim.RoleProbe, shim.RoleMatch:
		out.Message = call.incoming().message(-1)
	default:
	}
	return out
}

// conclude applies a call that succeeded, and says whether it is worth a span.
func (p *Decoder) conclude(call *openCall, end *shim.MPIEnd, e *shim.Entry) bool {
	out := &p.out
	call.fetched.Address = call.buffers.Received
	for i := 0; call.buffers.Received != 0 && i < len(call.receives); i++ {
		call.receives[i].address = call.buffers.Received
	}
	if end.Request != 0 {
		p.addRequest(end, e.Nanos, call)
	}
	switch call.role {
	case shim.RolePlain, shim.RoleRooted:
		out.Message.Bytes = end.Bytes
	case shim.RoleSend, shim.RoleReceive, shim.RoleExchange:
		p.concludeTransfer(call, end)
	case shim.RoleProbe:
		out.Message = envelope{call.comm, end.Arrival.Source, end.Arrival.Tag}.message(-1)
	case shim.RoleMatch:
		for _, r := range call.receives {
			message := p.resolve(call, r, end.Arrival)
			p.keepMatched(end.Made, message)
			out.Message.Peer, out.Message.Tag = message.Peer, message.Tag
		}
	case shim.RoleFetch:
		if end.Request == 0 && call.fetched.Bytes >= 0 {
			out.Received = append(out.Received, call.fetched)
		}
	case shim.RoleWait, shim.RoleTest:
		return p.completeRequests(call) || call.role == shim.RoleWait
	case shim.RoleCreate, shim.RoleDuplicate, shim.RoleConfigure:
		comm := call.comm
		if call.role != shim.RoleConfigure {
			comm = p.comms.create(call, end.Made)
		}
		if comm != nil && e.Flags&shim.FlagMPIOvertaking != 0 {
			comm.unordered = true
		}
	default:
	}
	return true
}

func (p *Decoder) concludeTransfer(call *openCall, end *shim.MPIEnd) {
	for i := range call.sends {
		call.sends[i].Bytes, call.sends[i].Address = end.Bytes, call.buffers.Sent
	}
	for _, r := range call.receives {
		if end.Request == 0 {
			p.out.Received = append(p.out.Received, p.resolve(call, r, end.Arrival))
		}
	}
}

// emitCall hands over p.out. A span describes what it sent, or else what it received.
func (p *Decoder) emitCall(call *openCall) {
	if call.paused {
		return
	}
	out := &p.out
	if p.unsure || call.times > 1 {
		for i := range out.Received {
			out.Received[i].ID = 0
		}
	}
	if len(call.sends) == 0 {
		summarizeReceived(out)
		p.Handler.Call(out)
		return
	}
	// A span's id can stand for only one send, so MPI_Startall's others get spans that take no time.
	for i := range call.sends {
		s := &call.sends[i]
		out.Message, out.Sent = s.Message, s.Tag >= 0 && out.Error == ""
		if p.unsure || s.overlapped || call.crowded {
			out.Message.ID = 0
		}
		out.Sends = out.Message.ID
		p.Handler.Call(out)
		out.Start, out.Nested, out.Continued = out.End, 0, true
	}
}

func summarizeReceived(c *event.Call) {
	if len(c.Received) == 0 {
		return
	}
	c.Message = c.Received[0]
	for _, other := range c.Received[1:] {
		c.Message = event.Message{Peer: -1, Tag: -1, Bytes: c.Message.Bytes + other.Bytes}
	}
	if slices.ContainsFunc(c.Received, func(m event.Message) bool { return m.Bytes < 0 }) {
		c.Message.Bytes = -1
	}
}

func (p *Decoder) closeCall(call *openCall) {
	for i := 0; call.crowded && i < len(call.receives); i++ {
		call.receives[i].unsure = true
	}
	if last := len(p.open) - 1; p.open[last] == call {
		p.open = p.open[:last]
	} else {
		at := slices.Index(p.open, call)
		p.open = slices.Delete(p.open, at, at+1)
	}
	p.spare.Put(call)
	p.Scopes.Release(call.scope)
}

// abandonCall keeps a send's id: its message may well have arrived.
func (p *Decoder) abandonCall(call *openCall, end int64, died bool) {
	out := p.describeCall(call, end)
	out.Incomplete, out.Died = true, died
	p.leave(call, out)
	p.emitCall(call)
	p.closeCall(call)
	p.unsure = true
}

// CloseThread hands over the calls that were open when a thread, or the run, ended.
func (p *Decoder) CloseThread(ring int, end int64, died bool) {
	p.abandonPolls(ring, end, died)
	for i := len(p.open) - 1; i >= 0; i-- {
		if call := p.open[i]; call.ring == ring {
			p.abandonCall(call, end, died)
		}
	}
	if ring < len(p.probed) {
		p.probed[ring] = 0
	}
}
