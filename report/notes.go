package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/omptel/omptel/text/units"
)

// notes says what a reader must know to trust the figures of a run, the gravest first.
func notes(run *Run, processes []*process) []string {
	all := []string{
		noteOnFirst(firstDeadFirst(run.Failure, processes), (*process).abnormalEnd),
		noteOnFirst(firstDeadFirst(run.Failure, processes), (*process).failedAllocation),
		lossNote(run.Lost),
		clockNote(run),
		sourceNote(run),
		noteOnFirst(processes, (*process).cutProfile),
		noteOnFirst(processes, (*process).samplingProblem),
		hashingNote(run),
		contentNote(run, processes),
	}
	if run.FoldedSpans > 0 {
		all = append(all, "Some events were folded: they were saved only as sums, not as spans of their own. The totals still count all of them.")
	}
	if len(processes) > 1 {
		all = append(all, "Counts and bytes are sums over all processes. So are times, except in a table that has a Mean column.")
	}
	return slices.DeleteFunc(all, func(note string) bool { return note == "" })
}

// noteOnFirst says what is wrong with the first process that has a remark, and counts the others.
func noteOnFirst(processes []*process, remark func(*process) string) string {
	var note string
	var others int64
	for _, p := range processes {
		switch said := remark(p); {
		case said == "":
		case note != "":
			others++
		default:
			name := p.Name(len(processes) == 1)
			note = strings.ToUpper(name[:1]) + name[1:] + " " + said
		}
	}
	if others > 0 {
		note += fmt.Sprintf(" Something similar is true of %s.", units.Plural(others, "other process", "other processes"))
	}
	return note
}

func (p *process) abnormalEnd() string {
	var how string
	switch {
	case p.exitSignal != "":
		how = "was ended by signal " + p.exitSignal
	case p.incomplete:
		how = "did not exit normally"
	case p.exitCode != 0:
		how = fmt.Sprintf("exited with status %d", p.exitCode)
	default:
		return ""
	}
	if p.diedIn != nil && p.diedIn.File != "" {
		how += fmt.Sprintf(" in the region at %s:%d", p.diedIn.File, p.diedIn.Line)
	}
	return how + ", so it was not checked for leaks."
}

func lossNote(lost map[string]int64) string {
	if len(lost) == 0 {
		return ""
	}
	var causes []string
	for _, cause := range slices.Sorted(maps.Keys(lost)) {
		causes = append(causes, cause+" "+units.Count(lost[cause]))
	}
	return "Tracing lost data (" + strings.Join(causes, ", ") + "), so figures may be too low."
}

func clockNote(run *Run) string {
	const caveat = "On a GPU, the host sees only how long a kernel takes to launch. The time that it runs is then counted in the next copy or in \"Runtime and waiting\"."
	switch {
	case run.Total.Kernels.Count+run.Total.Transfers().Count == 0:
		return ""
	case run.TimeSource == DeviceClock:
		return "Kernels and copies were timed by the device."
	case run.TimeSource == MixedClocks:
		return "Some kernels and copies were timed by the device, and the others by the host. " + caveat
	}
	return "Kernels and copies were timed by the host. " + caveat
}

func sourceNote(run *Run) string {
	if slices.ContainsFunc(run.Lines, func(l Line) bool { return l.File == "" && strings.HasPrefix(l.Construct, "target") }) ||
		slices.ContainsFunc(run.Host, func(h HostPart) bool { return h.File == "" && h.Kind == Parallel }) {
		return "Some regions have no source line. Compile with -g for lines and variable names."
	}
	return ""
}
