package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/waits"
)

// summary gathers the rows of one run.
type summary struct {
	run              Run
	lines            map[lineKey]*lineSum
	functions, files grouping
	variables        map[string]*Variable
	devices          map[int64]*Device
	calls            *callTree
}

type lineSum struct {
	Line
	calls map[string]int64 // by operation
	moved map[string]Total // by variable
}

func summarize(processes []*process, together *waits.Builder, byProcess bool) Run {
	s := summary{
		run: Run{
			ID: processes[0].Run, Programs: programs(processes), TimeSource: timeSource(processes),
			User: processes[0].User, Job: processes[0].Job, SourceFiles: processes[0].shared.nameFiles(),
			LargestMPI: map[string]*Largest{}, LargestApplication: map[string]*Largest{},
			Operations: map[string]Total{}, MPI: map[string]Calls{}, Application: map[string]Total{}, Lost: map[string]int64{},
		},
		lines: map[lineKey]*lineSum{}, variables: map[string]*Variable{}, devices: map[int64]*Device{}, calls: newCallTree(byProcess),
	}
	s.functions, s.files = grouping{s.run.FunctionOf, map[saved.Site]*Group{}}, grouping{s.run.FileOf, map[saved.Site]*Group{}}
	for _, world := range saved.Worlds(processes) {
		dropDisputedSteps(world)
	}
	var whole saved.Window
	for i, p := range processes {
		if i == 0 || p.Run != processes[i-1].Run {
			s.run.Launches++
		}
		whole = whole.Join(p.window)
		s.addProcess(p)
		s.addActivities(p)
	}
	run := s.run
	stalls := newStallFinder(processes)
	run.Run, run.Service = together.Run(identities(processes), stalls.stallsOf), run.Programs[0]
	for _, world := range run.Worlds {
		run.CoreWait = max(run.CoreWait, Duration(world.CoreWait))
	}
	run.Start, run.WallTime = time.Unix(0, whole.Start).UTC(), Duration(whole.Length())
	run.Lines, run.Variables, run.Devices = s.sortedLines(), s.sortedVariables(), s.sortedDevices()
	run.Functions, run.Files = s.functions.sorted(run.Lines), s.files.sorted(run.Lines)
	run.Host, run.SpanTree, run.Steps = hostTimes(processes, run.Processes), spanTree(processes), stepTimes(processes)
	run.CallTree = s.calls.finish()
	s.calls.addCallers(&run)
	run.Kernels = distinctKernels(&run, processes)
	run.addSamples(processes)
	have, all := countRanks(processes)
	run.MissingRanks = all - have
	run.Waste, run.WasteSources = wasteTotals(processes), wasteSources(&run, processes)
	run.Findings, run.Saving = findings(&run, processes, stalls)
	run.nameFiles()
	explainFailure(run.Failure, processes)
	run.Partial, run.Notes = partial(processes)
	run.Notes = slices.Concat(run.Notes, notes(&run, processes), run.Remarks)
	for _, note := range []string{listeningNote(&run), cutPathsNote(&run), noFindingsNote(&run)} {
		if note != "" {
			run.Notes = append(run.Notes, note)
		}
	}
	if site, note := adviseOnSteps(run.Steps, processes); note != "" && run.Launches == 1 {
		run.SuggestedStep, run.Notes = site, append(run.Notes, note)
	}
	return run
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
	row := Process{
		Service: p.Service, Rank: p.rank(), World: p.World, Host: p.Host, PID: p.PID, WallTime: Duration(p.window.Length()), PeakDeviceBytes: p.peak,
	}
	costs := p.lineCosts()
	for at, cost := range costs {
		line := entry(s.lines, at)
		line.add(*cost)
		line.note(p, cost.Time)
		row.add(*cost)
	}
	steps := map[lineKey]Duration{}
	for a, t := range p.tallies {
		steps[a.line()] = max(steps[a.line()], p.stepsOf(t))
	}
	for at, cost := range costs {
		if steps[at] > 0 {
			s.lines[at].EachStep += cost.Time / steps[at]
		}
	}
	s.functions.addProcess(p, costs)
	s.files.addProcess(p, costs)
	s.calls.addProcess(p, costs)
	row.HostTime = max(0, row.WallTime-row.Time)
	if row.UnknownTime = p.unknownTime(row.HostTime); row.UnknownTime < row.HostTime { // missing calls would pass for polling
		row.PollingTime = min(p.findPolling(), row.HostTime-row.UnknownTime)
	}
	s.addDeviceUses(p)
	for number, peak := range p.devicePeaks {
		device := entry(s.devices, number)
		device.PeakDeviceBytes = max(device.PeakDeviceBytes, peak)
	}
	for number, kind := range p.deviceTypes {
		entry(s.devices, number).Type = kind
	}
	busy := p.busyTime(&row, costs)
	row.Parts = p.parts(&row, costs, busy)

	run := &s.run
	run.Time.Add(row.Parts)
	run.Processes = append(run.Processes, row)
	run.Total.add(row.Cost)
	run.HostTime += row.HostTime
	run.BusyTime += busy
	run.UnknownTime += row.UnknownTime
	run.PollingTime += row.PollingTime
	run.ListeningTime += p.listened
	run.HoldsNoFindings = run.HoldsNoFindings || p.Format == 1
	run.Hashed = run.Hashed || p.waste.hashed
	run.Spans += p.spans
	run.FoldedSpans += p.foldedSpans
	run.PeakDeviceBytes = max(run.PeakDeviceBytes, p.peak)
	addTotals(run.Application, p.application)
	for name, total := range p.application {
		entry(run.LargestApplication, name).note(p, total.Time)
	}
	for cause, count := range p.lost {
		run.Lost[cause] += count
	}
}

func (s *summary) addActivities(p *process) {
	calls, variables := map[string]Duration{}, map[string]Duration{}
	for a, t := range p.tallies {
		if a.mpi {
			sum := s.run.MPI[a.operation]
			s.run.MPI[a.operation] = Calls{sum.Total.plus(t.Total), sum.Polls.plus(p.polls[a])}
			calls[a.operation] += t.Time
		} else {
			s.run.Operations[a.operation] = s.run.Operations[a.operation].plus(t.Total)
		}
		if a.kind == event.Parallel {
			continue
		}
		line, cost := s.lines[a.line()], p.cost(a, t.Total)
		if line.calls == nil {
			line.calls, line.moved = map[string]int64{}, map[string]Total{}
		}
		if line.calls[a.operation] += t.Count; a.mpi {
			continue
		}
		entry(s.devices, a.device).add(cost)
		if movesData(a.kind) {
			entry(s.variables, a.variable).add(cost)
			variables[a.variable] += cost.Time
		}
		if copies := cost.Transfers(); copies != (Total{}) && a.variable != "" {
			line.moved[a.variable] = line.moved[a.variable].plus(copies)
		}
	}
	for name, time := range calls {
		entry(s.run.LargestMPI, name).note(p, time)
	}
	for name, time := range variables {
		s.variables[name].note(p, time)
	}
}

func movesData(kind event.Kind) bool {
	return kind.IsTransfer() || kind == event.DeviceCopy || kind == event.Alloc || kind == event.Delete
}

func (s *summary) sortedLines() []Line {
	lines := make([]Line, 0, len(s.lines))
	for at, sum := range s.lines {
		line := sum.Line
		line.Site = at.site
		line.Construct, line.Calls = construct(sum.calls)
		for name, total := range sum.moved {
			line.Variables = append(line.Variables, Moved{name, total})
		}
		slices.SortFunc(line.Variables, func(a, b Moved) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name)) })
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
		operations[i] = constructName(operation)
	}
	return strings.Join(operations, ", "), calls
}

func (s *summary) sortedVariables() []Variable {
	variables := make([]Variable, 0, len(s.variables))
	for name, variable := range s.variables {
		variable.Name = name
		variables = append(variables, *variable)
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
