package event

// Handler is the one way to receive events. It must not change them, so the order of handlers does not
// matter. It may keep a pointer only to a Site, a Point or an Item, and to a Scope until its ScopeEnd.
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

// Ignore is embedded by a Handler that wants only some events.
type Ignore struct{}

// HostDone does nothing.
func (Ignore) HostDone(*Region) {}

// Region does nothing.
func (Ignore) Region(*Region) {}

// Surplus does nothing.
func (Ignore) Surplus(*Region, *Operation) {}

// Memory does nothing.
func (Ignore) Memory(*MemoryChange) {}

// Call does nothing.
func (Ignore) Call(*Call) {}

// ScopeBegin does nothing.
func (Ignore) ScopeBegin(*Scope) {}

// ScopeLeft does nothing.
func (Ignore) ScopeLeft(*Scope) {}

// ScopeEnd does nothing.
func (Ignore) ScopeEnd(*Scope) {}

// RepeatedSteps does nothing.
func (Ignore) RepeatedSteps(uint64, []int64) {}

// Stretch does nothing.
func (Ignore) Stretch(*Stretch) {}

// Pause does nothing.
func (Ignore) Pause(bool, int64) {}

// Flush does nothing.
func (Ignore) Flush() {}

// Lend does nothing.
func (Ignore) Lend(uint64) {}

// World does nothing.
func (Ignore) World(int, int) {}

// Handlers gives each event to several handlers.
type Handlers []Handler

// HostDone implements Handler.
func (all Handlers) HostDone(r *Region) {
	for _, h := range all {
		h.HostDone(r)
	}
}

// Region implements Handler.
func (all Handlers) Region(r *Region) {
	for _, h := range all {
		h.Region(r)
	}
}

// Surplus implements Handler.
func (all Handlers) Surplus(r *Region, op *Operation) {
	for _, h := range all {
		h.Surplus(r, op)
	}
}

// Memory implements Handler.
func (all Handlers) Memory(c *MemoryChange) {
	for _, h := range all {
		h.Memory(c)
	}
}

// Call implements Handler.
func (all Handlers) Call(c *Call) {
	for _, h := range all {
		h.Call(c)
	}
}

// ScopeBegin implements Handler.
func (all Handlers) ScopeBegin(s *Scope) {
	for _, h := range all {
		h.ScopeBegin(s)
	}
}

// ScopeLeft implements Handler.
func (all Handlers) ScopeLeft(s *Scope) {
	for _, h := range all {
		h.ScopeLeft(s)
	}
}

// ScopeEnd implements Handler.
func (all Handlers) ScopeEnd(s *Scope) {
	for _, h := range all {
		h.ScopeEnd(s)
	}
}

// RepeatedSteps implements Handler.
func (all Handlers) RepeatedSteps(first uint64, lengths []int64) {
	for _, h := range all {
		h.RepeatedSteps(first, lengths)
	}
}

// Stretch implements Handler.
func (all Handlers) Stretch(s *Stretch) {
	for _, h := range all {
		h.Stretch(s)
	}
}

// Pause implements Handler.
func (all Handlers) Pause(paused bool, now int64) {
	for _, h := range all {
		h.Pause(paused, now)
	}
}

// Flush implements Handler.
func (all Handlers) Flush() {
	for _, h := range all {
		h.Flush()
	}
}

// Lend implements Handler.
func (all Handlers) Lend(host uint64) {
	for _, h := range all {
		h.Lend(host)
	}
}

// World implements Handler.
func (all Handlers) World(rank, size int) {
	for _, h := range all {
		h.World(rank, size)
	}
}
