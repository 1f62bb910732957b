package flat

// This file has the tables that are lists of the report. Their figures are sums over the ranks.

import (
	"io"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
)

type sumTable struct {
	*report.Builder
	header string
	rows   func(*rowWriter, *report.Run)
}

func (t sumTable) Write(w io.Writer) error {
	rows := newRowWriter(w, t.header)
	for _, run := range t.Report().Runs {
		t.rows(rows, &run)
	}
	return rows.finish()
}

func (sumTable) Close() error { return nil }

const lineHeader = `run file line function construct calls seconds bytes largest_seconds largest_rank
	kernel_seconds copy_seconds allocation_seconds runtime_seconds mpi_seconds` + countHeader

const countHeader = " launches copies to_device_bytes from_device_bytes between_devices_bytes allocations mpi_calls mpi_bytes"

func withCounts(c report.Cost, first ...any) []any {
	return append(first, c.Kernels.Count, c.Transfers().Count, c.ToDevice.Bytes, c.FromDevice.Bytes, c.BetweenDevices.Bytes,
		c.Allocations.Count, c.MPI.Count+c.Uncounted(), c.MPI.Bytes)
}

func lineRows(rows *rowWriter, run *report.Run) {
	for _, l := range run.Lines {
		rows.write(withCounts(l.Cost, run.ID, fileOf(l.Site), lineOf(l.Site), l.Function, l.Construct, l.Calls+l.Uncounted(), l.Time,
			l.Transfers().Bytes+l.MPI.Bytes, largest(l.Largest), orNone(l.LargestRank),
			l.Kernels.Time, l.Transfers().Time, l.Allocations.Time, l.Runtime, l.MPI.Time)...)
	}
}

// largest is empty in a run without ranks.
func largest(l report.Largest) any {
	if l.LargestRank == nil {
		return optional(saved.None)
	}
	return l.LargestTime
}

const kernelHeader = "run name file line function symbol calls seconds largest_seconds largest_rank"

func kernelRows(rows *rowWriter, run *report.Run) {
	for _, k := range run.Kernels {
		rows.write(run.ID, k.Name, fileOf(k.Site), lineOf(k.Site), k.Function, k.Symbol, k.Calls, k.Time, largest(k.Largest), orNone(k.LargestRank))
	}
}

const variableHeader = `run variable seconds copies bytes copy_seconds to_device_bytes from_device_bytes between_devices_bytes
	allocations allocated_bytes allocation_seconds`

func variableRows(rows *rowWriter, run *report.Run) {
	for _, v := range run.Variables {
		copies := v.Transfers()
		rows.write(run.ID, v.Name, v.Time, copies.Count, copies.Bytes, copies.Time, v.ToDevice.Bytes, v.FromDevice.Bytes, v.BetweenDevices.Bytes,
			v.Allocations.Count, v.Allocations.Bytes, v.Allocations.Time)
	}
}

const rankHeader = `run world rank program host pid wall_seconds kernel_seconds copy_seconds allocation_seconds runtime_seconds
	parallel_seconds host_seconds unknown_seconds mpi_seconds start_and_exit_seconds peak_device_bytes` + countHeader

// rankRows splits each process's wall time, so that its other times add up to that.
func rankRows(rows *rowWriter, run *report.Run) {
	for _, p := range run.Processes {
		t := p.Parts
		rows.write(withCounts(p.Cost, run.ID, p.World, orNone(p.Rank), p.Service, p.Host, p.PID, p.WallTime, t[report.InKernels],
			t[report.CopyingToDevice]+t[report.CopyingFromDevice]+t[report.CopyingBetweenDevices], t[report.Allocating], t[report.InRuntime],
			t[report.InParallelRegions], t[report.InHostCode], t[report.Unknown], t[report.InMPI], t[report.StartingAndExiting], p.PeakDeviceBytes)...)
	}
}

const messageHeader = "run world from_rank to_rank count bytes"

func messageRows(rows *rowWriter, run *report.Run) {
	for _, m := range run.Messages {
		rows.write(run.ID, m.World, m.From, m.To, m.Count, m.Bytes)
	}
}
