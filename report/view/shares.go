package view

// This file has the table of where the time went, whose figures are those of the first sentence.

import (
	"strings"

	"github.com/omptel/omptel/report"
)

var partNames = [len(report.Parts{})]string{
	report.InKernels: "Kernels", report.CopyingToDevice: "Copies to device", report.CopyingFromDevice: "Copies from device",
	report.CopyingBetweenDevices: "Copies between devices", report.Allocating: "Allocating and freeing", report.InRuntime: "Runtime and waiting",
	report.InParallelRegions: "Parallel regions", report.InHostCode: "Host code", report.Unknown: "Unknown", report.InMPI: "MPI",
	report.StartingAndExiting: "Start-up and exit",
}

func (v runView) activities() table {
	operations := [len(report.Parts{})]report.Total{
		report.InKernels: v.Total.Kernels, report.CopyingToDevice: v.Total.ToDevice, report.CopyingFromDevice: v.Total.FromDevice,
		report.CopyingBetweenDevices: v.Total.BetweenDevices, report.Allocating: v.Total.Allocations,
	}
	for name, calls := range v.calls() {
		if !report.StartsOrEndsMPI(name) {
			operations[report.InMPI].Count += calls.Count
			operations[report.InMPI].Bytes += calls.Bytes
		}
	}
	var shown []int
	for part, time := range v.Time {
		if time > 0 || operations[part] != (report.Total{}) {
			shown = append(shown, part)
		}
	}
	largest := v.largestParts()
	t := tableOf("time", "Where the time went", shown, 0, func(part int) []cell {
		var copied report.Total
		if strings.HasPrefix(partNames[part], "Copies") {
			copied = operations[part]
		}
		row := append([]cell{label("Activity", partNames[part])}, v.times(v.Time[part], largest[part])...)
		return append(row, v.elapsedShare(v.Time[part]), count("Count", operations[part].Count), size("Bytes", operations[part].Bytes), bandwidth(copied))
	})
	if v.elapsedShare(v.Total.Time-v.BusyTime).Value >= notableShare {
		t.Note = "Threads worked at the same time. This table counts each moment once, whereas the tables of functions, lines and calls add up the times of all threads."
	}
	return t
}

// largestParts finds the rank that has the most of each part, in all its processes together.
func (v runView) largestParts() (largest [len(report.Parts{})]report.Largest) {
	ranks := map[report.RankID]report.Parts{}
	for _, p := range v.Processes {
		if p.Rank == nil {
			continue
		}
		id := report.RankID{World: p.World, Rank: *p.Rank}
		sum := ranks[id]
		sum.Add(p.Parts)
		ranks[id] = sum
		for part, time := range sum {
			if time > largest[part].LargestTime {
				largest[part] = report.Largest{LargestTime: time, LargestRank: p.Rank}
			}
		}
	}
	return largest
}
