package report

// This file splits each process's wall time into parts, in which every moment belongs to one thing.
// The report's first sentence and its first table both come from these parts.

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Part is one kind of time.
type Part int

// The parts, in the order of the table.
const (
	InKernels Part = iota
	CopyingToDevice
	CopyingFromDevice
	CopyingBetweenDevices
	Allocating
	InRuntime
	InParallelRegions
	InHostCode
	Unknown
	// InMPI includes the waiting between polls, and leaves out MPI_Init and MPI_Finalize.
	InMPI
	// StartingAndExiting includes those two calls.
	StartingAndExiting
	partCount
)

var partKeys = [partCount]string{
	"kernels", "to_device", "from_device", "between_devices", "allocations", "runtime", "parallel", "host", "unknown", "mpi", "start_and_exit",
}

// Parts adds up to the wall time of a process, or to the sum of several processes' wall times.
type Parts [partCount]Duration

// MarshalJSON implements json.Marshaler.
func (p Parts) MarshalJSON() ([]byte, error) {
	named := map[string]Duration{}
	for part, time := range p {
		named[partKeys[part]] = time
	}
	return json.Marshal(named)
}

// Add adds each of the other's parts.
func (p *Parts) Add(other Parts) {
	for part, time := range other {
		p[part] += time
	}
}

// fit scales some parts down alike if they exceed a limit, and returns their sum.
func (p *Parts) fit(limit Duration, parts ...Part) (fitted Duration) {
	var sum float64
	for _, part := range parts {
		sum += float64(p[part])
	}
	for _, part := range parts {
		if sum > float64(limit) {
			p[part] = Duration(float64(p[part]) * float64(limit) / sum)
		}
		p[part] = min(p[part], limit-fitted)
		fitted += p[part]
	}
	return fitted
}

// StartsOrEndsMPI is true of the calls that count as start-up and exit.
func StartsOrEndsMPI(call string) bool {
	return isStartUp(call) || strings.HasPrefix(call, "MPI_Finalize") || call == "MPI_Session_finalize"
}

func isStartUp(call string) bool {
	return strings.HasPrefix(call, "MPI_Init") || call == "MPI_Session_init"
}

// parts is told how long some thread was in offload or MPI. Where threads overlap, their sums exceed
// that time, and share it in proportion.
func (p *process) parts(row *Process, costs map[lineKey]*Cost, busy Duration) Parts {
	parts := Parts{
		InKernels: row.Kernels.Time, CopyingToDevice: row.ToDevice.Time, CopyingFromDevice: row.FromDevice.Time,
		CopyingBetweenDevices: row.BetweenDevices.Time, Allocating: row.Allocations.Time, InRuntime: row.Runtime, InMPI: row.MPI.Time,
	}
	for at, cost := range costs {
		if StartsOrEndsMPI(at.mpiCall) {
			parts[InMPI] -= cost.Time
			parts[StartingAndExiting] += cost.Time
		}
	}
	used := parts.fit(busy, StartingAndExiting)
	used += parts.fit(busy-used, InKernels, CopyingToDevice, CopyingFromDevice, CopyingBetweenDevices, Allocating, InRuntime, InMPI)
	if row.UnknownTime > 0 && row.UnknownTime == row.HostTime {
		parts[Unknown] = row.WallTime - used
		return parts
	}
	parts[Unknown] = row.UnknownTime
	used += parts.fit(row.WallTime-used, Unknown)

	host := Parts{InMPI: row.PollingTime}
	for _, one := range p.hostParts() {
		switch one.Kind {
		case Parallel:
			host[InParallelRegions] += one.Time
		case Gap:
			host[InHostCode] += one.Time
		case Start, Exit:
			host[StartingAndExiting] += one.Time
		}
	}
	used += host.fit(row.WallTime-used, InParallelRegions, InHostCode, StartingAndExiting, InMPI)
	parts.Add(host)
	parts[InHostCode] += row.WallTime - used
	return parts
}

func listeningNote(run *Run) string {
	if run.ListeningTime == 0 {
		return ""
	}
	return fmt.Sprintf("Threads that only listen for messages spent %s in MPI while their ranks went on working. The report counts their calls, but leaves that time out.",
		nanoseconds(int64(run.ListeningTime)))
}
