package mapping

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

// Open returns the calls and regions that threads are in. If there are none, it returns one entry
// for the parallel region or the host code that runs, which the caller must date: host code has
// only the time and site of the last poll that it has not seen. It returns nothing during a pause.
func (m *Mapper) Open(now int64) []event.Open {
	if m.pauses.since != 0 {
		return nil
	}
	if all := m.mpi.AppendOpen(m.offload.AppendOpen(nil), now); len(all) > 0 {
		return all
	}
	var host event.Open
	host.Site, host.Start = m.mpi.LastPoll()
	for ring := range shim.MaxRings {
		switch s := m.scopes.Current(ring); {
		case s.Kind == event.ParallelScope:
			return []event.Open{{Start: s.Start, Thread: s.Thread, Operation: event.Parallel.String(), Site: s.Site, Application: s.Name}}
		case host.Application == "":
			host.Application = s.Name
		}
	}
	return []event.Open{host}
}

// Waited returns the time so far that the process has spent in MPI, polling included.
func (m *Mapper) Waited() int64 { return m.mpi.Waited() }

// Foldable says how many of a loop's next passes may be added up before one must be decoded singly.
func (m *Mapper) Foldable(pass []shim.Record, passes int64) int64 {
	return m.mpi.Foldable(pass, passes)
}
