package main

import (
	"os"
	"slices"

	"github.com/omptel/omptel/launch/supervise"
	"github.com/omptel/omptel/launch/untraced"
)

// whyUntraced gives a line for each cause that left a process without a sidecar. A process that
// has one is explained by it.
func whyUntraced(outcome supervise.Outcome, programs commandPrograms, folder string, launched bool) (lines []string) {
	for _, process := range outcome.Untraced {
		// With libomptel.so loaded, the library may have failed to start, and has then said so.
		if cause, found := untraced.WhyNoTool(process); found && (!cause.NeverCalled || !process.Libraries.Has("libomptel")) {
			lines = append(lines, cause.Line())
		}
		if cause, found := untraced.WhyNoMPI(process, folder, launched); found {
			lines = append(lines, cause.Line())
		}
	}
	if slices.Sort(lines); len(lines) > 0 || outcome.Traced > 0 {
		return slices.Compact(lines)
	}
	if line := whyNothing(outcome, programs, folder); line != "" {
		return []string{line}
	}
	return nil
}

// whyNothing also covers a program that died, is static, or ran on another host.
func whyNothing(outcome supervise.Outcome, programs commandPrograms, folder string) string {
	processes := outcome.Untraced
	if len(processes) == 0 {
		for _, inspect := range programs {
			process := inspect()
			process.Environment = os.Environ()
			processes = append(processes, process)
		}
	}
	for _, process := range processes {
		runtime, hasRuntime := untraced.FindRuntime(process.Libraries)
		if cause, found := untraced.ToolObstacle(process); found {
			return cause.Line()
		} else if cause, found := untraced.MPIObstacle(process, folder); found && process.MPI != untraced.MPIUnused {
			return cause.Line()
		} else if runtime.Stem == "libgomp" || hasRuntime && len(outcome.Untraced) > 0 && !process.Libraries.Has("libomptel") {
			return runtime.NeverCalledBack().Line()
		}
	}
	if _, hasRuntime := firstOf(programs, untraced.FindRuntime); hasRuntime {
		return "" // it ran elsewhere, or the library has said why it could not start
	}
	return "nothing was traced on this host, because no OpenMP runtime loaded omptel and no MPI call reached it; " +
		"if a script starts the program, it must not overwrite LD_PRELOAD or OMP_TOOL_LIBRARIES; 'omptel doctor PROGRAM' looks for other causes"
}
