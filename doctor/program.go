package doctor

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/omptel/omptel/launch/preload"
	"github.com/omptel/omptel/launch/program"
	"github.com/omptel/omptel/launch/untraced"
	"github.com/omptel/omptel/mapping/source"
)

// applicationEntry is what omptel.h and the Fortran module look for in the tool.
const applicationEntry = "omptel_api"

const offloadFix = "build with clang or flang: " + untraced.OffloadFlags +
	"; if it opens its offload code later, as Python does, name that library instead"

func (e *examination) checkProgram(ctx context.Context) {
	const topic = "program"
	if e.Program == "" {
		e.report(Finding{Note, topic, "none was named, so no OpenMP runtime was checked; to check one, run `omptel doctor PROGRAM`", ""})
		return
	}
	var err error
	if e.libraries, err = program.Inspect(e.Program); err != nil {
		e.report(Finding{Failure, topic, err.Error(), "name the compiled program, or the library with its target regions; `omptel run` can still trace what a script starts"})
		return
	}
	var missing []string
	for _, library := range e.libraries {
		if library.Path == "" && !slices.Contains(missing, library.Name) {
			missing = append(missing, library.Name)
		}
	}
	if len(missing) > 0 {
		e.report(Finding{Failure, topic, "it cannot start, because the loader does not find " + strings.Join(missing, ", "),
			"load the compiler's module, or add its library folder to LD_LIBRARY_PATH"})
		return
	}
	e.checkRuntime(ctx)
	e.checkDebugInfo()
}

func (e *examination) checkRuntime(ctx context.Context) {
	runtime, found := untraced.FindRuntime(e.libraries)
	_, hasMPI := preload.Linked(e.libraries)
	switch wantsRegions := e.Settings.Host && e.process().HasGCCRegions(); {
	case !found && hasMPI:
		e.report(Finding{Note, "runtime", "the program loads no OpenMP runtime at its start, and needs none for its MPI calls", ""})
		return
	case !found:
		e.reportLack("the program loads no OpenMP runtime at its start", offloadFix)
		return
	case hasMPI && runtime.Stem == "libgomp" && !wantsRegions && !e.process().HasGCCOffload():
		e.report(Finding{Note, "runtime", runtime.NoToolInterface().Text + ", and MPI calls need none", ""})
		return
	}
	if cause, found := untraced.ToolObstacle(e.process()); found && cause.OtherTool != "" && !e.withoutRun() {
		e.report(Finding{Note, "runtime", "another OMPT tool, in " + cause.OtherTool + ", runs beside omptel; " +
			"but only that tool runs if a library's constructor starts OpenMP or the runtime is opened with dlopen", ""})
	} else if found && cause.Possible {
		e.report(Finding{Warning, "runtime", cause.Text + ", unless that tool declines to start", cause.Fix})
	} else if found {
		e.reportLack(cause.Text, cause.Fix)
		return
	}
	e.tryRuntime(ctx, runtime)
}

// reportLack is no failure for a program that has MPI calls or spans of its own to trace.
func (e *examination) reportLack(text, fix string) {
	level := Failure
	if _, linked := preload.Linked(e.libraries); linked || program.Mentions(e.Program, applicationEntry) {
		level = Warning
	}
	e.report(Finding{level, "runtime", text, fix})
}

func (e *examination) tryRuntime(ctx context.Context, runtime untraced.Runtime) {
	const topic = "runtime"
	target, offloads := e.libraries.Find("libomptarget")
	offer, err := e.probe(ctx, runtime.Path, target.Path)
	switch {
	case err != nil:
		e.report(Finding{Failure, topic, fmt.Sprintf("%s could not be tried: %v", runtime, err),
			"check that the program runs here untraced, and that no file is missing from omptel's lib/"})
	case !offer.startsTool:
		cause := runtime.NoToolInterface()
		e.reportLack(cause.Text, cause.Fix)
	case runtime.NeedsLibomptarget && !offloads:
		e.reportNoOffload(runtime)
	case offloads && runtime.Stem == "libomp" && offer.lookup != "same" && !e.process().FindsRuntime():
		e.reportLookup(runtime, target.Path, offer.lookup)
	case offloads:
		e.report(Finding{OK, topic, runtime.String() + " with " + target.Path, ""})
	default:
		e.report(Finding{OK, topic, runtime.String(), ""})
	}
	if offer.startsTool {
		e.report(judgeCallbacks(offer.callbacks))
	}
}

// reportNoOffload warns only if nothing else would be traced.
func (e *examination) reportNoOffload(runtime untraced.Runtime) {
	level, regions := Note, "parallel regions are traced"
	if !e.Settings.Host {
		regions = "OMPTEL_HOST=off leaves parallel regions out"
		if _, hasMPI := preload.Linked(e.libraries); !hasMPI {
			level = Warning
		}
	}
	e.report(Finding{level, "runtime", runtime.String() + ", but no libomptarget: " + regions +
		", and any target regions run on the host, where they are not reported", "for offload, " + offloadFix})
}

// reportLookup is a failure where the program is to run without `omptel run`, and otherwise only a note.
func (e *examination) reportLookup(runtime untraced.Runtime, target, lookup string) {
	what, level := "cannot find libomp.so", Note
	if lookup == "other" {
		what = "finds another runtime under the name libomp.so"
	}
	if e.withoutRun() {
		level = Failure
	}
	e.report(Finding{level, "runtime",
		fmt.Sprintf("%s; without `omptel run`, libomptarget %s and would report no target region", runtime, what),
		"use `omptel run`, or " + lookupFix(runtime.Path, target)})
}

func lookupFix(runtime, target string) string {
	file, _ := filepath.EvalSymlinks(runtime)
	for _, folder := range []string{filepath.Dir(runtime), filepath.Dir(target), filepath.Dir(file)} {
		if found, err := filepath.EvalSymlinks(filepath.Join(folder, "libomp.so")); err == nil && found == file {
			return "put " + folder + " first in LD_LIBRARY_PATH"
		}
	}
	return "make a link called libomp.so to " + runtime + ", and put its folder first in LD_LIBRARY_PATH"
}

func judgeCallbacks(offered []string) Finding {
	const topic, fix = "callbacks", "use a runtime with the target callbacks of OpenMP 5.1, such as LLVM 19's"
	// As the library does, take the older form of a callback only where the newer is refused.
	used := slices.DeleteFunc(slices.Clone(offered), func(name string) bool { return slices.Contains(offered, name+"_emi") })
	list := strings.Join(used, ", ")
	switch {
	case !slices.Contains(used, "target_emi") && !slices.Contains(used, "target"):
		return Finding{Failure, topic, "the runtime does not report target regions", fix}
	case !slices.Contains(used, "target_data_op_emi") || !slices.Contains(used, "target_submit_emi"):
		return Finding{Warning, topic, list + "; without the _emi forms, copies and launches have no duration", fix}
	}
	return Finding{OK, topic, "the runtime reports regions, copies and launches (" + list + ")", ""}
}

func (e *examination) checkDebugInfo() {
	const topic = "debug info"
	switch hasLines, err := source.HasLines(e.Program); {
	case err != nil:
		e.report(Finding{Warning, topic, "the program cannot be read: " + err.Error(), "build it again"})
	case !hasLines:
		e.report(Finding{Warning, topic, "the executable has none, so its regions may have a module and an offset in place of a line",
			"compile with -g or -gline-tables-only; clang keeps the lines even if you strip the result"})
	case !e.Settings.CompilerSource:
		e.report(Finding{Note, topic, "present, but with OMPTEL_SOURCE=dwarf lines are inferred and variables have no names", ""})
	default:
		e.report(Finding{OK, topic, "present, so spans will have source lines", ""})
	}
}
