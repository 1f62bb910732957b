package flat

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/waits"
	"github.com/omptel/omptel/spans"
)

const spanHeader = `run world rank pid thread step operation name file line function variable device peer
	start_seconds seconds count bytes polls folded`

// spanTable has a row for each operation, MPI call and application span, or for each sum of them.
// A span's step and the run's start are known only after the last span, so the rows wait in a
// temporary file. Memory grows only with the steps that were kept.
type spanTable struct {
	spill   *os.File
	pending *bufio.Writer
	encoder *gob.Encoder
	err     error

	processes []*saved.Process
	indexes   map[*saved.Process]int
	starts    map[*saved.Process]int64
	steps     stepTable
	clocks    *waits.Builder
	// A region's operations follow it closely. These hold the origins of the latest spans, and of those before.
	recent, older map[spanKey]origin
}

// recentSpans is more than one region has.
const recentSpans = 8192

type spanKey struct {
	process *saved.Process
	id      uint64
}

// origin says in which step a span's work was asked for: a device may do it in a later one. The step is
// saved.None where only the time is known.
type origin struct{ Step, Time int64 }

// spanRow is a row as it waits. Its fields are exported for gob.
type spanRow struct {
	Process                       int
	Origin                        origin
	Operation, Name, Variable     string
	Site                          saved.Site
	Thread, Device, Peer          int64
	Start, Duration, Count, Bytes int64
	Polls                         int64
	Folded                        bool
}

func newSpanTable() (Table, error) {
	spill, err := os.CreateTemp("", "omptel-spans-")
	if err != nil {
		return nil, fmt.Errorf("the spans table needs a temporary file: %w", err)
	}
	// With no name, the file goes away however omptel ends.
	if err := os.Remove(spill.Name()); err != nil {
		return nil, errors.Join(err, spill.Close())
	}
	pending := bufio.NewWriter(spill)
	return &spanTable{
		spill: spill, pending: pending, encoder: gob.NewEncoder(pending), indexes: map[*saved.Process]int{},
		starts: map[*saved.Process]int64{}, steps: stepTable{}, clocks: waits.New(), recent: map[spanKey]origin{},
	}, nil
}

func (t *spanTable) Close() error { return t.spill.Close() }

func (t *spanTable) Add(span *saved.Span) {
	t.steps.Add(span)
	t.clocks.Add(span)
	operation := cmp.Or(span.MPIOperation, span.Operation)
	switch span.Role {
	case spans.RoleApplication:
		operation = spans.RoleApplication
	case spans.RoleProcess, spans.RoleStep:
		operation = ""
	case "":
	default: // The span only carries figures.
		return
	}
	if _, known := t.indexes[span.Process]; !known {
		t.indexes[span.Process], t.starts[span.Process] = len(t.processes), span.Start
		t.processes = append(t.processes, span.Process)
	}
	t.starts[span.Process] = min(t.starts[span.Process], span.Start)
	if operation == "" || t.err != nil {
		return
	}
	row := spanRow{
		Process: t.indexes[span.Process], Origin: t.originOf(span), Operation: operation, Name: span.Name, Variable: span.Variable, Site: span.Site,
		Thread: cmp.Or(span.Thread, saved.None), Device: span.Device, Peer: saved.None,
		Start: span.Start, Duration: span.OwnTime(), Count: span.Calls(), Bytes: span.Bytes, Polls: span.Int(spans.KeyMPIPolls), Folded: span.Folded,
	}
	if span.Folded {
		row.Name = strings.TrimSuffix(row.Name, spans.FoldedSuffix)
	}
	if span.Listening() { // As in the report, since the rank spends that time on something else.
		row.Duration = 0
	}
	if span.Has(spans.KeyMPIPeer) {
		row.Peer = span.Int(spans.KeyMPIPeer)
	}
	t.err = t.encoder.Encode(&row)
}

func (t *spanTable) originOf(span *saved.Span) origin {
	parent := spanKey{span.Process, span.Parent}
	from := cmp.Or(t.recent[parent], t.older[parent], origin{saved.None, span.Start})
	if span.Has(spans.KeyStep) {
		from.Step = span.Int(spans.KeyStep)
	}
	if span.Operation != "" {
		if len(t.recent) == recentSpans {
			t.older, t.recent = t.recent, map[spanKey]origin{}
		}
		t.recent[spanKey{span.Process, span.ID}] = from
	}
	return from
}

// runStarts gives each process the start of its run, by its own host's clock.
func (t *spanTable) runStarts() []int64 {
	offsets, earliest := t.clocks.Offsets(), map[string]int64{}
	for process, start := range t.starts {
		if first, known := earliest[process.Run]; !known || start+offsets[process] < first {
			earliest[process.Run] = start + offsets[process]
		}
	}
	var starts []int64
	for _, process := range t.processes {
		starts = append(starts, earliest[process.Run]-offsets[process])
	}
	return starts
}

func (t *spanTable) Write(w io.Writer) error {
	if err := errors.Join(t.err, t.pending.Flush()); err != nil {
		return fmt.Errorf("temporary file for the spans table: %w", err)
	}
	if _, err := t.spill.Seek(0, io.SeekStart); err != nil {
		return err
	}
	t.steps.settle()
	rows, spilled, runStarts := newRowWriter(w, spanHeader), gob.NewDecoder(t.spill), t.runStarts()
	for {
		var r spanRow
		if err := spilled.Decode(&r); errors.Is(err, io.EOF) {
			return rows.finish()
		} else if err != nil {
			return fmt.Errorf("temporary file for the spans table: %w", err)
		}
		p, step := t.processes[r.Process], r.Origin.Step
		if step == saved.None && !r.Folded { // A sum spans many steps.
			step = t.steps[p].at(r.Origin.Time)
		}
		rows.write(p.Run, p.World, optional(p.Rank), p.PID, optional(r.Thread), optional(step), r.Operation, r.Name,
			fileOf(r.Site), lineOf(r.Site), r.Site.Function, r.Variable, optional(r.Device), optional(r.Peer),
			report.Duration(r.Start-runStarts[r.Process]), report.Duration(r.Duration), r.Count, r.Bytes, r.Polls, r.Folded)
	}
}
