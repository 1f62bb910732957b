package waits

import (
	"cmp"

	"github.com/omptel/omptel/report/saved"
)

// Trouble finds a run's hang and its first death from a few spans: the notices, the process spans and
// what was cut off. The processes are sorted by saved.Process.Compare. Either result may be nil.
func Trouble(identities []*saved.Process, clues []saved.Span) (hang *Hang, failure *Failure) {
	b, processes := New(), make([]*process, len(identities))
	for i, identity := range identities {
		processes[i] = &process{Process: identity}
		b.processes[identity] = processes[i]
	}
	for i := range clues {
		b.Add(&clues[i])
	}
	for _, p := range processes {
		p.calls = nil // So few calls cannot tell ranks from their helpers, so all count as ranks.
	}
	for _, world := range saved.Worlds(processes) {
		hang = cmp.Or(hang, findHang(world))
	}
	return hang, firstFailure(processes)
}
