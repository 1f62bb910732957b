package view

// This file has the tables of the time outside offload and MPI.

import (
	"slices"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/text/units"
)

func (v runView) parallels() []report.HostPart {
	return slices.DeleteFunc(slices.Clone(v.Host), func(part report.HostPart) bool { return part.Team == nil })
}

func (v runView) parallelTime() (sum report.Duration) {
	for _, part := range v.Host {
		sum += pick(part.Team != nil, part.Time)
	}
	return sum
}

func (v runView) hostTable() table {
	parts := v.Host
	if !slices.ContainsFunc(parts, func(part report.HostPart) bool { return part.Team == nil && part.Kind != report.Other }) {
		parts = nil
	}
	return tableOf("host", "Outside offload and MPI", parts, 0, func(part report.HostPart) []cell {
		where := label("Where", part.DescribeWith(v.shortLocation)+v.consistsOf(part))
		where.prose = true
		times := slices.DeleteFunc(v.times(part.Time, part.Largest), func(c cell) bool { return c.pageOnly })
		return append(times, v.elapsedShare(part.Time).asNumber(), count("Count", part.Count), where)
	})
}

func (v runView) parallelTable(limit int) table {
	t := tableOf("parallel", "Parallel regions on the host", v.parallels(), limit, func(part report.HostPart) []cell {
		waiting := waitShare(part.Team)
		return slices.Concat([]cell{label("Line", v.shortLocation(part.Site)), label("Function", part.Function)}, v.times(part.Time, part.Largest), []cell{
			v.mean("Offload and MPI", pick(!v.isNegligible(part.Whole-part.Time), part.Whole-part.Time)), count("Calls", part.Count), count("Threads", part.Threads),
			v.mean("Wait", part.Wait), quantity("Waiting", waiting, units.Percent(waiting)),
		})
	})
	t.Note = "Wait is the time that threads waited at barriers and for tasks, summed over the threads. Waiting is the same as a percentage of their time."
	if slices.ContainsFunc(v.parallels(), func(part report.HostPart) bool { return part.WaitEstimated }) {
		t.Note += " For very short regions, the wait is estimated from a sample."
	}
	return t
}

func waitShare(team *report.Team) float64 {
	if team == nil {
		return 0
	}
	return min(1, float64(team.Wait)/float64(max(1, team.ThreadTime)))
}
