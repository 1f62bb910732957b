package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/waits"
	"github.com/omptel/omptel/text/terminal"
)

const maxReadingNotes = 20

// Builder adds spans up, in any order, and makes a Report of them.
type Builder struct {
	// AsOneRun, set before the first span, makes one summary of all launches, such as a script's.
	AsOneRun bool
	// ByProcess keeps each process's share of the call tree.
	ByProcess bool

	processes map[*saved.Process]*process
	runs      map[string]*interned
	waits     *waits.Builder
	warnings  []string
	unlisted  int // warnings past maxReadingNotes
}

// NewBuilder returns a Builder that has seen no span.
func NewBuilder() *Builder {
	return &Builder{processes: map[*saved.Process]*process{}, runs: map[string]*interned{}, waits: waits.New()}
}

// Add counts one span.
func (b *Builder) Add(span *saved.Span) {
	if b.processes[span.Process] == nil {
		run := b.runOf(span.Process)
		if b.runs[run] == nil {
			b.runs[run] = newInterned()
		}
		b.processes[span.Process] = newProcess(span.Process, b.runs[run])
	}
	b.processes[span.Process].add(span)
	b.waits.Add(span)
}

// ClockOffsets returns the nanoseconds to add to each process's times, for all to be on one clock.
func (b *Builder) ClockOffsets() map[*saved.Process]int64 { return b.waits.Offsets() }

func (b *Builder) runOf(p *saved.Process) string {
	if b.AsOneRun {
		return ""
	}
	return p.Run
}

// Skipped takes a line on input that could not be read. It goes into the notes of every run, since
// there is no telling whose spans those were.
func (b *Builder) Skipped(line string) {
	if len(b.warnings) < maxReadingNotes {
		b.warnings = append(b.warnings, "While reading: "+terminal.Printable(line)+".")
	} else {
		b.unlisted++
	}
}

// Report returns the answers for all spans added so far.
func (b *Builder) Report() *Report {
	byRun := map[string][]*process{}
	for _, identity := range slices.SortedFunc(maps.Keys(b.processes), (*saved.Process).Compare) {
		b.processes[identity].chooseClocks()
		b.processes[identity].catchUp()
		byRun[b.runOf(identity)] = append(byRun[b.runOf(identity)], b.processes[identity])
	}
	report := &Report{Operations: map[string]Total{}, Findings: []Finding{}}
	for _, processes := range byRun {
		run := summarize(processes, b.waits, b.ByProcess)
		run.Notes = append(run.Notes, b.warnings...)
		if b.unlisted > 0 {
			run.Notes = append(run.Notes, fmt.Sprintf("Reading the input gave %d more warnings, which were printed on standard error.", b.unlisted))
		}
		report.Runs = append(report.Runs, run)
	}
	slices.SortFunc(report.Runs, func(a, b Run) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID)) })
	for _, run := range report.Runs {
		addTotals(report.Operations, run.Operations)
		report.PeakDeviceBytes = max(report.PeakDeviceBytes, run.PeakDeviceBytes)
		report.Findings = append(report.Findings, run.Findings...)
	}
	slices.SortStableFunc(report.Findings, compareFindings)
	return report
}

func addTotals(sums, more map[string]Total) {
	for name, total := range more {
		sums[name] = sums[name].plus(total)
	}
}
