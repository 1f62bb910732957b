package view

// This file shows the samples of host code.

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/text/units"
)

// A figure from fewer samples than this is mostly chance. Only the JSON has it.
const leastSamples = 5

func wellSampled(functions []report.HostFunction) []report.HostFunction {
	return slices.DeleteFunc(slices.Clone(functions), func(f report.HostFunction) bool { return f.Samples < leastSamples })
}

func hostFunctionName(f report.HostFunction) string {
	if f.Function != "" {
		return f.Function
	}
	return "code in " + path.Base(f.Module+f.File)
}

func (v runView) hostFunctionTable(limit int) table {
	t := tableOf("host-functions", "Functions of host code (estimated)", wellSampled(v.HostFunctions), limit, func(f report.HostFunction) []cell {
		var others []string
		for i := 1; i < min(len(f.Lines), 3) && f.Lines[i].Samples >= leastSamples; i++ {
			others = append(others, fmt.Sprint(f.Lines[i].Line))
		}
		return slices.Concat([]cell{label("Function", hostFunctionName(f))}, v.times(f.Time, f.Largest), []cell{
			count("Samples", f.Samples), label("Hottest line", v.shortLocation(f.Site)), label("Next lines", strings.Join(others, ", ")).onPageOnly(),
		})
	})
	t.Note = "These times are estimated from samples. They are CPU time, summed over the threads, and leave out time spent asleep or in system calls."
	return t
}

// consistsOf names the functions that a part of host code was spent in, as in "; samples show about 2.00 s of CPU time in solve".
func (v runView) consistsOf(part report.HostPart) string {
	const most = 2
	var named []string
	for _, f := range wellSampled(part.Functions) {
		if len(named) < most && 10*f.Time >= part.Functions[0].Time {
			named = append(named, units.Seconds((f.Time/v.ranks).Seconds())+" of CPU time in "+hostFunctionName(f))
		}
	}
	if len(named) == 0 {
		return ""
	}
	return "; samples show about " + strings.Join(named, " and ")
}
