package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// Collector adds spans up, in any order.
type Collector struct {
	processes map[*saved.Process]*process
	// activities holds each activity once, so that a thousand ranks share its strings.
	activities   map[activity]*activity
	namesByRun   map[string]applicationNames
	skipped      []string
	skippedCount int64
}

const maxSkippedNotes = 20

// activity is one kind of operation at one place.
type activity struct {
	site      saved.Site
	variable  string
	device    int64
	operation string // omp.operation, mpi.operation, or the role of a leak span
	direction string
	mpi       bool
}

// tally is what one process spent on one activity.
type tally struct {
	Total
	remapped int64
	window   window
	opening  opening
}

// window runs from the first start to the last end of some spans. The zero window has none.
type window struct{ start, end int64 }

func (w window) join(other window) window {
	switch {
	case w == window{}:
		return other
	case other == window{}:
		return w
	}
	return window{min(w.start, other.start), max(w.end, other.end)}
}

func (w window) overlaps(other window) bool { return w.start <= other.end && other.start <= w.end }
func (w window) length() Duration           { return Duration(w.end - w.start) }

// process is all that is kept of one process's spans.
type process struct {
	*saved.Process
	window             window
	spans, foldedSpans int64
	tallies            map[*activity]*tally
	application        map[string]Total
	deviceTypes        map[int64]string
	kernels, copies    deviceWork
	coverage           coverage

	// From the process span.
	ended, incomplete bool
	exitSignal        string
	exitCode          int64
	peak              int64
	devicePeaks       map[int64]int64
	lost              map[string]int64

	// diedIn is the region that was open when the process died, if any.
	diedIn *saved.Site
}

// NewCollector returns a Collector that has seen no span.
func NewCollector() *Collector {
	return &Collector{processes: map[*saved.Process]*process{}, activities: map[activity]*activity{}, namesByRun: map[string]applicationNames{}}
}

// Add counts one span.
func (c *Collector) Add(span *saved.Span) {
	p := c.process(span.Process)
	p.spans++
	if span.Folded {
		p.foldedSpans++
	}
	p.window = p.window.join(window{span.Start, span.End})
	p.coverage.add(span)

	key := activity{site: span.Site, variable: span.Variable, device: span.Device, direction: span.Direction}
	switch {
	case span.Role == spans.RoleProcess:
		p.end(span)
		return
	case span.Role == spans.RoleApplication:
		name := c.namesByRun[p.Run].of(span)
		p.application[name] = p.application[name].plus(Total{Count: span.Count, Time: Duration(span.Duration)})
		return
	case span.Role == spans.RoleLeak:
		key.operation = spans.RoleLeak
	case span.MPIOperation != "":
		key.operation, key.mpi = span.MPIOperation, true
	case span.Operation != "":
		key.operation = span.Operation
		if saved.IsRegion(span.Operation) {
			p.observeRegion(span)
		}
	default:
		return
	}
	shared := c.activities[key]
	if shared == nil {
		shared = new(key)
		c.activities[key] = shared
	}
	entry(p.tallies, shared).add(span)
}

func (t *tally) add(span *saved.Span) {
	t.Total = t.plus(Total{span.Count, span.Bytes, Duration(span.Duration)})
	t.remapped += span.Remapped
	t.window = t.window.join(window{span.Start, span.End})
	if !span.Folded && movesData(span.Operation) {
		t.opening.add(span)
	}
}

func (c *Collector) process(identity *saved.Process) *process {
	p := c.processes[identity]
	if p == nil {
		p = &process{
			Process: identity, tallies: map[*activity]*tally{}, application: map[string]Total{},
			deviceTypes: map[int64]string{}, devicePeaks: map[int64]int64{}, lost: map[string]int64{},
		}
		c.processes[identity] = p
		if c.namesByRun[p.Run] == nil {
			c.namesByRun[p.Run] = applicationNames{}
		}
	}
	return p
}

func (p *process) observeRegion(span *saved.Span) {
	if kind, ok := span.Raw.Attributes().Get(spans.KeyDeviceType); ok {
		p.deviceTypes[span.Device] = saved.Printable(kind.AsString())
	}
	if span.Incomplete && span.Failed() {
		p.diedIn = new(span.Site)
	}
}

func (p *process) end(span *saved.Span) {
	p.ended, p.incomplete = true, span.Incomplete
	p.peak, p.exitCode, p.exitSignal = span.Int(spans.KeyPeakBytes), span.Int(spans.KeyExitCode), span.Text(spans.KeyExitSignal)
	for key := range span.Raw.Attributes().All() {
		if cause, ok := strings.CutPrefix(key, spans.KeyLostPrefix); ok && span.Int(key) > 0 {
			p.lost[saved.Printable(cause)] += span.Int(key)
		}
		if suffix, ok := strings.CutPrefix(key, spans.KeyPeakBytes+"."); ok {
			if device, err := strconv.ParseInt(suffix, 10, 64); err == nil {
				p.devicePeaks[device] = span.Int(key)
			}
		}
	}
}

// Skipped takes a line on input that could not be read. It goes into the notes of every run, since
// there is no telling whose spans those were.
func (c *Collector) Skipped(line string) {
	if c.skippedCount++; c.skippedCount <= maxSkippedNotes {
		c.skipped = append(c.skipped, "While reading: "+saved.Printable(line)+".")
	}
}

// Report returns the answers for all spans added so far.
func (c *Collector) Report() *Report {
	byRun := map[string][]*process{}
	for _, identity := range slices.SortedFunc(maps.Keys(c.processes), (*saved.Process).Compare) {
		c.processes[identity].chooseClocks()
		byRun[identity.Run] = append(byRun[identity.Run], c.processes[identity])
	}
	report := &Report{Operations: map[string]Total{}, Findings: []Finding{}}
	for _, processes := range byRun {
		run := summarize(processes)
		run.Notes = append(run.Notes, c.skipped...)
		if more := c.skippedCount - maxSkippedNotes; more > 0 {
			run.Notes = append(run.Notes, fmt.Sprintf("While reading: %d more warnings, which are on standard error.", more))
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
