package mapping

import (
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

// Open returns the calls and regions that threads are in. If only listeners are in any, it adds one entry
// for the parallel region or the host code that runs, which the caller must date: host code has
// only the time and site of the last poll that it has not seen. It returns nothing during a pause.
func (m *Mapper) Open(now int64) []event.Open {
	if m.pauses.since != 0 {
		return nil
	}
	all := m.mpi.AppendOpen(m.offload.AppendOpen(nil), now)
	if slices.ContainsFunc(all, func(open event.Open) bool { return !open.Listening }) {
		return all
	}
	var host event.Open
	host.Site, host.Start = m.mpi.LastPoll()
	for ring := range shim.MaxRings {
		switch s := m.scopes.Current(ring); {
		case s.Kind == event.ParallelScope:
			return append(all, event.Open{Start: s.Start, Thread: s.Thread, Operation: event.Parallel.String(), Site: s.Site, Application: s.Name})
		case host.Application == "":
			host.Application = s.Name
		}
	}
	return append(all, host)
}

// Waited returns the time so far that the process has spent in MPI, polling included.
func (m *Mapper) Waited() int64 { return m.timeline.Waited() }
