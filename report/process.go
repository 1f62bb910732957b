package report

import (
	"strconv"
	"strings"

	"github.com/omptel/omptel/analysis/devices"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/terminal"
)

// activity is one kind of operation at one site.
type activity struct {
	site      saved.Site
	variable  string
	device    int64
	operation string // omp.operation or mpi.operation
	kind      event.Kind
	direction string
	mpi       bool
}

// tally is what one process spent on one activity. A run can have a million, so what only some
// activities need is in maps of the process.
type tally struct {
	Total
	window saved.Window
	// shortest is that of a region's whole spans.
	shortest Duration
}

// process is all that is kept of one process's spans.
type process struct {
	*saved.Process
	shared                   *interned
	window                   saved.Window
	spans, foldedSpans       int64
	tallies                  map[*activity]*tally
	application              map[string]Total
	deviceTypes              map[int64]string
	kernels, copies, memsets deviceWork
	coverage                 coverage
	progress                 progress
	found                    map[findingKey]*found
	teams                    map[*activity]*Team // of parallel regions
	polls                    map[*activity]Polls
	measured                 *measured
	listened                 Duration
	profileWasCut            bool
	stepSpans                stepSpans
	polling                  map[Key]pollWait
	bySymbol                 kernelTallies
	byPath                   pathTallies

	// From the process span.
	ended, incomplete bool
	exitSignal        string
	exitCode          int64
	peak              int64
	deviceUses        []devices.Use
	devicePeaks       map[int64]int64
	lost              map[string]int64
	waste             waste
	inMPI             Duration // with the waiting between polls

	// diedIn is the region that was open when the process died, if any.
	diedIn *saved.Site
}

func newProcess(identity *saved.Process, shared *interned) *process {
	return &process{
		Process: identity, shared: shared, tallies: map[*activity]*tally{}, application: map[string]Total{},
		deviceTypes: map[int64]string{}, found: map[findingKey]*found{}, devicePeaks: map[int64]int64{}, lost: map[string]int64{},
		teams: map[*activity]*Team{}, polls: map[*activity]Polls{},
	}
}

func (p *process) rank() *int64 {
	if p.Rank == saved.None {
		return nil
	}
	return &p.Rank
}

func (p *process) add(span *saved.Span) {
	p.spans++
	if span.Folded {
		p.foldedSpans++
	}
	p.coverage.add(span)
	p.progress.add(span)
	switch span.Role {
	case spans.RoleFinding: // its times are not the program's
		p.addFinding(span)
		return
	case spans.RoleHeartbeat: // it may be newer than the last sums
		return
	}
	p.window = p.window.Join(span.Window)
	switch {
	case span.Role == spans.RoleProcess:
		p.addEnd(span)
		p.addProfile(span)
	case span.Role == spans.RoleProfile:
		p.addProfile(span)
	case span.Role == spans.RoleStep:
		p.stepSpans.add(span, span.Int(spans.KeyStep))
	case span.Role == spans.RoleApplication:
		name := p.shared.applicationName(span)
		p.application[name] = p.application[name].plus(Total{Count: span.Count, Time: Duration(span.Duration)})
	case span.Role == spans.RoleLeak:
		p.addLeak(span)
	case span.MPIOperation != "", span.Operation != "":
		p.addOperation(span)
	}
}

func (p *process) addOperation(span *saved.Span) {
	a := p.shared.activity(span)
	t := entry(p.tallies, a)
	own := Total{span.Calls(), span.Bytes, Duration(span.OwnTime())}
	if a.mpi && span.Listening() { // The rank spends that time on something else.
		p.listened, own.Time = p.listened+own.Time, 0
	}
	t.Total = t.plus(own)
	t.window = t.window.Join(span.Window)
	p.bySymbol.add(span)
	p.addPath(a, span, own)
	switch {
	case a.mpi:
		if polls := span.Int(spans.KeyMPIPolls); polls > 0 {
			p.polls[a] = p.polls[a].plus(Polls{polls, span.Count})
		}
	case span.Kind.IsRegion():
		if !span.Folded && (t.shortest == 0 || Duration(span.Duration) < t.shortest) {
			t.shortest = Duration(span.Duration)
		}
		if kind := span.Text(spans.KeyDeviceType); kind != "" {
			p.deviceTypes[span.Device] = kind
		}
		if span.Incomplete && span.Failed() {
			p.diedIn = new(span.Site)
		}
	case span.Kind == event.Parallel:
		threads := span.Int(spans.KeyThreads)
		entry(p.teams, a).add(Team{
			Whole: Duration(span.Duration), Wait: Duration(span.Int(spans.KeyWaitDuration)), ThreadTime: Duration(threads * span.Duration),
			Threads: threads, WaitEstimated: span.Bool(spans.KeyWaitEstimated),
		})
	}
}

func (p *process) addEnd(span *saved.Span) {
	p.ended, p.incomplete, p.deviceUses = true, span.Incomplete, span.DeviceUses()
	p.waste, p.inMPI = readWaste(span), Duration(span.Int(spans.KeyMPIWaited))
	p.peak, p.exitCode, p.exitSignal = span.Int(spans.KeyPeakBytes), span.Int(spans.KeyExitCode), span.Text(spans.KeyExitSignal)
	for key := range span.Keys() {
		if cause, ok := strings.CutPrefix(key, spans.KeyLostPrefix); ok && span.Int(key) > 0 {
			p.lost[terminal.Printable(cause)] += span.Int(key)
		}
		if suffix, ok := strings.CutPrefix(key, spans.KeyPeakBytes+"."); ok {
			if device, err := strconv.ParseInt(suffix, 10, 64); err == nil {
				p.devicePeaks[device] = span.Int(key)
			}
		}
	}
}
