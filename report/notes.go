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
		all = append(all, "Some spans are folded. The operations that they stand for are counted in full.")
	}
	if len(processes) > 1 {
		all = append(all, "Times, counts and bytes are sums over all processes, except for the times in a table that gives the mean.")
	}
	return slices.DeleteFunc(all, func(note string) bool { return note == "" })
}

// noteOnFirst words what is wrong with the first process that has a remark, and counts the others.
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
		note += fmt.Sprintf(" The like holds for %s.", units.Plural(others, "other process", "other processes"))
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
	const caveat = "On a GPU that is the time to launch a kernel, not to run it; the wait shows in the next copy or as runtime."
	switch {
	case run.Total.Kernels.Count+run.Total.Transfers().Count == 0:
		return ""
	case run.TimeSource == DeviceClock:
		return "Kernels and transfers are in device time."
	case run.TimeSource == MixedClocks:
		return "Some kernels and transfers are in device time, the others in host time. " + caveat
	}
	return "Kernels and transfers are in host time. " + caveat
}

func sourceNote(run *Run) string {
	if slices.ContainsFunc(run.Lines, func(l Line) bool { return l.File == "" && strings.HasPrefix(l.Construct, "target") }) ||
		slices.ContainsFunc(run.Host, func(h HostPart) bool { return h.File == "" && h.Kind == Parallel }) {
		return "Some regions have no source line. Compile with -g for lines and variable names."
	}
	return ""
}
