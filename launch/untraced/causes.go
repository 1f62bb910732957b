package untraced

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/omptel/omptel/launch/preload"
	"github.com/omptel/omptel/launch/program"
)

// The parts of a program, as the attribute omptel.untraced names them.
const (
	Offload = "offload"
	MPI     = "mpi"
)

// Host is the parallel regions. The attribute leaves it out, since their time is host code anyway.
const Host = "host"

// Cause is why a part is not traced, and what to do about it.
type Cause struct {
	Part, Text, Fix string
	// Possible says that only a run shows whether it applies.
	Possible bool
	// NeverCalled says that no more is known than that the runtime did not call.
	NeverCalled bool
	// OtherTool is the module with the OMPT tool that came first, if that is the cause.
	OtherTool string
}

// Line is the cause as a notice.
func (c Cause) Line() string {
	lack := map[string]string{Offload: "OpenMP is not traced", Host: "OpenMP is not traced", MPI: "MPI calls are not traced"}[c.Part]
	return fmt.Sprintf("%s: %s; %s", lack, c.Text, c.Fix)
}

// What keeps a runtime from starting our tool, and what keeps MPI calls from our wrappers.
// The first that applies is the cause.
var (
	toolObstacles = []func(Process, Runtime) (Cause, bool){toolsSwitchedOff, gccOffload, anotherTool}
	mpiObstacles  = []func(p Process, libraryFolder string) (Cause, bool){staticMPI, noLibraryForMPI}
)

// ToolObstacle finds what would keep the program's OpenMP runtime from starting our tool.
func ToolObstacle(p Process) (Cause, bool) {
	runtime, found := FindRuntime(p.Libraries)
	if !found {
		return Cause{}, false
	}
	for _, obstacle := range toolObstacles {
		if cause, applies := obstacle(p, runtime); applies {
			return cause, true
		}
	}
	return Cause{}, false
}

// WhyNoTool is for a process that has ended without our tool being started. It returns false if
// that has cost nothing: a library may load a runtime that the program never uses.
func WhyNoTool(p Process) (Cause, bool) {
	runtime, found := FindRuntime(p.Libraries)
	if !found {
		return Cause{}, false
	}
	if _, byGCC := gccOffload(p, runtime); !byGCC && !p.HasOffloadCode() {
		cause := runtime.NoToolInterface()
		cause.Part = Host
		return cause, runtime.Stem == "libgomp" && p.HasGCCRegions() && !strings.EqualFold(strings.TrimSpace(p.getenv("OMPTEL_HOST")), "off")
	}
	if cause, found := ToolObstacle(p); found {
		return cause, true
	}
	isOurs := func(tool string) bool {
		_, err := os.Stat(tool)
		return err == nil && filepath.Base(tool) == "libomptel.so"
	}
	if !slices.ContainsFunc(filepath.SplitList(p.getenv("OMP_TOOL_LIBRARIES")), isOurs) {
		return Cause{Part: Offload, Text: "OMP_TOOL_LIBRARIES does not lead to libomptel.so in " + p.Executable, Fix: "put `omptel run` directly before the program"}, true
	}
	return runtime.NeverCalledBack(), true
}

// NeverCalledBack is the cause for a runtime that was loaded and started no tool.
func (r Runtime) NeverCalledBack() Cause {
	if r.Stem == "libgomp" {
		return r.NoToolInterface()
	}
	return Cause{
		Part: Offload, Text: r.String() + " never started omptel", Fix: "if the program did use OpenMP, " + r.NoToolFix,
		Possible: true, NeverCalled: true,
	}
}

func toolsSwitchedOff(p Process, _ Runtime) (Cause, bool) {
	return ToolsSwitchedOff(p.getenv("OMP_TOOL"))
}

// ToolsSwitchedOff judges the value of OMP_TOOL.
func ToolsSwitchedOff(value string) (Cause, bool) {
	return Cause{Part: Offload, Text: fmt.Sprintf("OMP_TOOL=%q keeps the runtime from loading any tool", value), Fix: "unset OMP_TOOL"},
		value != "" && !strings.EqualFold(value, "enabled")
}

func gccOffload(p Process, runtime Runtime) (Cause, bool) {
	return runtime.NoToolInterface(), runtime.Stem == "libgomp" && p.HasGCCOffload()
}

// anotherTool passes over Archer, which LLVM's runtime tries last, and only if no tool accepted.
func anotherTool(p Process, runtime Runtime) (Cause, bool) {
	path, found := p.findModule(func(module program.Library) bool {
		_, isRuntime := FindRuntime(program.Libraries{module})
		return !isRuntime && module.Stem() != "libomptel" && module.Stem() != "libarcher" && program.Exports(module.Path, "ompt_start_tool")
	})
	return Cause{
		Part: Offload, Text: fmt.Sprintf("another OMPT tool, in %s, comes first, and %s starts only one", path, runtime.Stem),
		Fix:      "switch that tool off, or use `omptel run`, which runs both tools if the program links its OpenMP runtime and no library's constructor starts OpenMP",
		Possible: path != p.Executable, OtherTool: path,
	}, found
}

// MPIObstacle finds what would keep the program's MPI calls from being traced under `omptel run`.
func MPIObstacle(p Process, libraryFolder string) (Cause, bool) {
	for _, obstacle := range mpiObstacles {
		if cause, applies := obstacle(p, libraryFolder); applies {
			return cause, true
		}
	}
	return Cause{}, false
}

// WhyNoMPI is for a process that has ended without a word from our MPI library. Launched is the
// sign that it used MPI, where the process could not say.
func WhyNoMPI(p Process, libraryFolder string, launched bool) (Cause, bool) {
	if p.MPI == MPIUnused || p.MPI == MPIUnknown && !launched {
		return Cause{}, false
	}
	if cause, found := MPIObstacle(p, libraryFolder); found {
		return cause, true
	}
	mpi, linked := preload.Linked(p.Libraries)
	if linked && !p.Libraries.Has("libomptel-"+string(mpi.Kind)) {
		return NotPreloaded(mpi, libraryFolder), true
	}
	return Cause{Part: MPI, Text: "MPI was started in a way that omptel does not see", Fix: "start it with MPI_Init or MPI_Init_thread"},
		linked && p.MPI == MPIStarted
}

// NotPreloaded is the cause for a program that was given only OMP_TOOL_LIBRARIES.
func NotPreloaded(mpi preload.MPI, libraryFolder string) Cause {
	library, _ := mpi.Library(libraryFolder)
	return Cause{
		Part: MPI, Text: fmt.Sprintf("the program uses %s, but omptel's MPI library is not preloaded", mpi.Name),
		Fix: "put `omptel run` directly before the program, or add " + library + " to LD_PRELOAD",
	}
}

// StubMPI finds a library that takes MPI_Init from the MPI behind it and has no way to pass it on.
// It needs the libraries in the order of loading. In a run, our MPI library finds this out itself.
func StubMPI(p Process) (Cause, bool) {
	path, found := p.findModule(func(module program.Library) bool {
		return !strings.HasPrefix(module.Stem(), "libomptel") && program.Exports(module.Path, "MPI_Init")
	})
	_, linked := preload.Linked(p.Libraries)
	return Cause{Part: MPI, Text: "a stub library, " + path + ", comes before the MPI", Fix: "to use the MPI, link it first"},
		linked && found && !program.Exports(path, "PMPI_Init") && !program.Imports(path, "PMPI_") && !program.Imports(path, "dlsym")
}

func staticMPI(p Process, _ string) (Cause, bool) {
	_, linked := preload.Linked(p.Libraries)
	return Cause{Part: MPI, Text: "MPI is linked statically into " + p.Executable, Fix: "link MPI's shared library"},
		!linked && program.Contains(p.Executable, "PMPI_Init")
}

func noLibraryForMPI(p Process, libraryFolder string) (Cause, bool) {
	mpi, linked := preload.Linked(p.Libraries)
	_, err := mpi.Library(libraryFolder)
	if !linked || err == nil {
		return Cause{}, false
	}
	fix := "build omptel with that MPI's mpicc on PATH"
	switch mpi.Kind {
	case "":
		fix = "build the program with one of those"
	case preload.StandardABI:
		fix = "build omptel with that MPI's mpicc_abi on PATH"
	default:
	}
	return Cause{Part: MPI, Text: err.Error(), Fix: fix}, true
}
