package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
)

// summary gathers the rows of one run.
type summary struct {
	run       Run
	lines     map[lineKey]*Cost
	calls     map[lineKey]map[string]int64 // by operation
	variables map[string]*Cost
	devices   map[int64]*Device
}

func summarize(processes []*process) Run {
	s := summary{
		run: Run{
			ID: processes[0].Run, Service: processes[0].Service, TimeSource: timeSource(processes),
			Operations: map[string]Total{}, MPI: map[string]Total{}, Application: map[string]Total{}, Lost: map[string]int64{},
		},
		lines: map[lineKey]*Cost{}, calls: map[lineKey]map[string]int64{}, variables: map[string]*Cost{}, devices: map[int64]*Device{},
	}
	var whole saved.Window
	for _, p := range processes {
		whole = whole.Join(p.window)
		s.addProcess(p)
		for a, t := range p.tallies {
			s.addActivity(p, a, t.Total)
		}
	}
	run := s.run
	run.Start, run.WallTime = time.Unix(0, whole.Start).UTC(), Duration(whole.Length())
	run.Lines, run.Variables, run.Devices = s.sortedLines(), s.sortedVariables(), s.sortedDevices()
	run.Findings = findings(processes)
	run.Partial, run.Notes = partial(processes)
	run.Notes = append(run.Notes, notes(&run, processes)...)
	return run
}

// worlds splits a run's processes, which are sorted, by their MPI world.
func worlds(processes []*process) (all [][]*process) {
	first := 0
	for i, p := range processes {
		if i+1 == len(processes) || processes[i+1].World != p.World {
			all, first = append(all, processes[first:i+1]), i+1
		}
	}
	return all
}

func timeSource(processes []*process) string {
	var anyHost, anyDevice bool
	for _, p := range processes {
		host, device := p.clocks()
		anyHost, anyDevice = anyHost || host, anyDevice || device
	}
	switch {
	case anyHost && anyDevice:
		return MixedClocks
	case anyDevice:
		return DeviceClock
	}
	return HostClock
}

func (s *summary) addProcess(p *process) {
	row := Process{World: p.World, Host: p.Host, PID: p.PID, WallTime: Duration(p.window.Length()), PeakDeviceBytes: p.peak}
	if p.Rank != saved.None {
		row.Rank = &p.Rank
	}
	for at, cost := range p.lineCosts() {
		entry(s.lines, at).add(*cost)
		row.add(*cost)
	}
	row.HostTime = max(0, row.WallTime-row.Time)
	row.UnknownTime = p.unknownTime(row.HostTime)
	for number, peak := range p.devicePeaks {
		device := entry(s.devices, number)
		device.PeakDeviceBytes = max(device.PeakDeviceBytes, peak)
	}
	for number, kind := range p.deviceTypes {
		entry(s.devices, number).Type = kind
	}

	run := &s.run
	run.Processes = append(run.Processes, row)
	run.Total.add(row.Cost)
	run.HostTime += row.HostTime
	run.UnknownTime += row.UnknownTime
	run.Spans += p.spans
	run.FoldedSpans += p.foldedSpans
	run.PeakDeviceBytes = max(run.PeakDeviceBytes, p.peak)
	addTotals(run.Application, p.application)
	for cause, count := range p.lost {
		run.Lost[cause] += count
	}
}

func (s *summary) addActivity(p *process, a *activity, total Total) {
	if s.calls[a.line()] == nil {
		s.calls[a.line()] = map[string]int64{}
	}
	s.calls[a.line()][a.operation] += total.Count
	if a.mpi {
		s.run.MPI[a.operation] = s.run.MPI[a.operation].plus(total)
		return
	}
	s.run.Operations[a.operation] = s.run.Operations[a.operation].plus(total)
	if a.kind == event.Parallel {
		return
	}
	cost := p.cost(a, total)
	entry(s.devices, a.device).add(cost)
	if movesData(a.kind) {
		entry(s.variables, a.variable).add(cost)
	}
}

func movesData(kind event.Kind) bool {
	return kind.IsTransfer() || kind == event.DeviceCopy || kind == event.Alloc || kind == event.Delete
}

func (s *summary) sortedLines() []Line {
	lines := make([]Line, 0, len(s.lines))
	for at, cost := range s.lines {
		line := Line{Site: at.site, Cost: *cost}
		line.Construct, line.Calls = construct(s.calls[at])
		if line.Construct != "device load" { // an instant, and on no line
			lines = append(lines, line)
		}
	}
	slices.SortFunc(lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), a.Compare(b.Site), cmp.Compare(a.Construct, b.Construct))
	})
	return lines
}

// construct names what stands on a line, and says how often it ran, from the counts of its operations.
func construct(counts map[string]int64) (name string, calls int64) {
	operations := slices.Sorted(maps.Keys(counts))
	isRegion := func(operation string) bool { return saved.KindOf(operation).IsRegion() }
	if slices.ContainsFunc(operations, isRegion) {
		operations = slices.DeleteFunc(operations, func(operation string) bool { return !isRegion(operation) })
	} else if slices.ContainsFunc(operations, func(operation string) bool { return saved.KindOf(operation).IsTransfer() }) {
		operations = slices.DeleteFunc(operations, func(operation string) bool { return saved.KindOf(operation).IsDeviceSide() })
	}
	if enter := event.TargetEnterData.String(); slices.Equal(operations, []string{enter, event.TargetExitData.String()}) {
		return "target data", counts[enter]
	}
	for i, operation := range operations {
		calls += counts[operation]
		if !strings.HasPrefix(operation, "MPI_") {
			operations[i] = strings.ReplaceAll(operation, "_", " ")
		}
	}
	return strings.Join(operations, ", "), calls
}

func (s *summary) sortedVariables() []Variable {
	variables := make([]Variable, 0, len(s.variables))
	for name, cost := range s.variables {
		variables = append(variables, Variable{name, *cost})
	}
	slices.SortFunc(variables, func(a, b Variable) int { return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name)) })
	return variables
}

func (s *summary) sortedDevices() []Device {
	devices := make([]Device, 0, len(s.devices))
	for _, number := range slices.Sorted(maps.Keys(s.devices)) {
		if device := *s.devices[number]; number != saved.None {
			device.Number = number
			devices = append(devices, device)
		}
	}
	return devices
}
