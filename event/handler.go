package event

// Handler is the one way to receive events, and Join makes one. A stage must not change them, so the order of
// stages does not matter. It may keep a pointer only to a Site, a Point or an Item, and to a Scope until its ScopeEnd.
type Handler interface {
	// HostDone takes a region as soon as the host has finished it, and so in the host's order.
	HostDone(r *Region)
	// Region takes the same region again, with the device's own work if the run has device time.
	Region(r *Region)
	// Surplus takes each operation that a region cannot hold, as it ends and before the region.
	Surplus(r *Region, op *Operation)
	// Memory takes each buffer as it is allocated or freed, in order over all threads and also in a pause.
	Memory(c *MemoryChange)
	// Call takes an MPI call that has ended.
	Call(c *Call)
	// Meeting takes each meeting that has an ID, with the times of its call, unless that call failed, only listened
	// or came in a pause. The meetings of a Call with Repeats come one by one, after the last event of that pass.
	Meeting(m Meeting, start, end int64)
	// ScopeBegin takes a step, an application span or a parallel region, before any event under it.
	ScopeBegin(s *Scope)
	// ScopeLeft takes a parallel region as soon as the host has left it.
	ScopeLeft(s *Scope)
	// ScopeEnd comes after every event under the scope, but never for the process.
	ScopeEnd(s *Scope)
	// RepeatedSteps gives the length of every step that some steps with Repeats stand for, in order from
	// the step numbered first. It follows the ScopeBegin of the first of those.
	RepeatedSteps(first uint64, lengths []int64)
	// Stretch takes each part of the process's timeline, in order.
	Stretch(s *Stretch)
	// Pause says that recording stops or resumes.
	Pause(paused bool, now int64)
	// Flush says that the program asks for everything to be sent.
	Flush()
	// Lend takes a host address whose device address the program asked for.
	Lend(host uint64)
	// World gives the process's rank once MPI is up.
	World(rank, size int)
}
