package compare

// This file splits a change by activity, both on one line and in the whole run.

import "github.com/omptel/omptel/report"

// The names in Activities, and in a Line's Parts.
const (
	KernelActivity     = "Kernels"
	CopyActivity       = "Copies"
	AllocationActivity = "Allocating and freeing"
	RuntimeActivity    = "Runtime and waiting"
	MPIActivity        = "MPI"
	ParallelActivity   = "Parallel regions"
	HostActivity       = "Host code"
	EndsActivity       = "Start-up and exit"
)

var activityOfPart = [len(report.Parts{})]string{
	report.InKernels: KernelActivity, report.CopyingToDevice: CopyActivity, report.CopyingFromDevice: CopyActivity,
	report.CopyingBetweenDevices: CopyActivity, report.Allocating: AllocationActivity, report.InRuntime: RuntimeActivity,
	report.InParallelRegions: ParallelActivity, report.InHostCode: HostActivity, report.Unknown: "Unknown", report.InMPI: MPIActivity,
	report.StartingAndExiting: EndsActivity,
}

// parts splits a line's difference.
func (c *comparer) parts(line Pair[*report.Line], growth float64) []Named {
	parts := map[string]*Difference{}
	for name, times := range map[string]Pair[report.Duration]{
		KernelActivity:     {line.Before.Kernels.Time, line.After.Kernels.Time},
		CopyActivity:       {line.Before.Transfers().Time, line.After.Transfers().Time},
		AllocationActivity: {line.Before.Allocations.Time, line.After.Allocations.Time},
		RuntimeActivity:    {line.Before.Runtime, line.After.Runtime},
		MPIActivity:        {line.Before.MPI.Time, line.After.MPI.Time},
	} {
		parts[name] = new(difference(c.Runs.Before.mean(times.Before, 0, 0), c.Runs.After.mean(times.After, 0, 0), growth))
	}
	return byName(parts)
}

// compareActivities has the figures of each run's own table of where the time went. An activity grows
// with the steps as its lines do, and host code takes the rest of what the steps explain.
func (c *comparer) compareActivities() {
	ofLines := map[string]*Difference{}
	for _, line := range c.Lines {
		if line.Construct == report.Parallel {
			entry(ofLines, ParallelActivity).add(line.Difference)
		}
		for _, part := range line.Parts {
			if !report.StartsOrEndsMPI(line.Construct) {
				entry(ofLines, part.Name).add(part.Difference)
			}
		}
	}
	for _, part := range c.Host {
		if part.Kind == report.Polling {
			entry(ofLines, MPIActivity).add(part.Difference)
		}
	}
	amounts := map[string]*Pair[amount]{}
	for part, name := range activityOfPart {
		entry(amounts, name).Before.add(c.Runs.Before.mean(c.before.Time[part], 0, 0))
		entry(amounts, name).After.add(c.Runs.After.mean(c.after.Time[part], 0, 0))
	}
	sums, excused := map[string]*Difference{}, c.WallTime.After-c.WallTime.Before-c.Change
	for name, a := range amounts {
		lines := entry(ofLines, name)
		sums[name] = new(difference(a.Before, a.After, 1+float64(lines.excused())/float64(max(1, lines.Before))))
		excused -= sums[name].excused()
	}
	sums[HostActivity].Change -= excused
	c.Activities = byName(sums)
}
