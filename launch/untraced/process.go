package untraced

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/omptel/omptel/launch/program"
)

// MPIState mirrors enum mpi_state in shim/tool/startup_shared.h.
type MPIState int

// What a process said of MPI at its exit.
const (
	MPIUnknown MPIState = iota
	MPIUnused
	MPIStarted
)

// Process is a program with its libraries: those that it has loaded, or would load.
type Process struct {
	Executable string
	Libraries  program.Libraries
	// Environment holds NAME=value settings.
	Environment []string
	MPI         MPIState
}

// Read describes a live process, given its folder in /proc. Of one that is gone it has nothing.
func Read(folder string) Process {
	executable, _ := os.Readlink(filepath.Join(folder, "exe"))
	maps, _ := os.ReadFile(filepath.Join(folder, "maps"))
	environment, _ := os.ReadFile(filepath.Join(folder, "environ"))
	return Process{Executable: executable, Libraries: program.Mapped(maps), Environment: strings.Split(string(environment), "\x00")}
}

func (p Process) getenv(name string) string {
	for _, setting := range p.Environment {
		if value, found := strings.CutPrefix(setting, name+"="); found {
			return value
		}
	}
	return ""
}

// findModule returns the path of the executable or the first library that matches.
func (p Process) findModule(matches func(program.Library) bool) (string, bool) {
	modules := slices.Concat(program.Libraries{{Name: p.Executable, Path: p.Executable}}, p.Libraries)
	if at := slices.IndexFunc(modules, matches); at >= 0 {
		return modules[at].Path, true
	}
	return "", false
}

func (p Process) imports(prefix string) bool {
	_, found := p.findModule(func(module program.Library) bool { return program.Imports(module.Path, prefix) })
	return found
}

// HasOffloadCode reports whether some module calls LLVM's offload library.
func (p Process) HasOffloadCode() bool { return p.Libraries.Has("libomptarget") && p.imports("__tgt_") }

// HasGCCOffload reports whether some module has target regions from GCC.
func (p Process) HasGCCOffload() bool { return p.imports("GOMP_target") }

// HasGCCRegions reports whether the executable has parallel regions from GCC. Those of its libraries
// do not count: a threaded BLAS is not what the user wants traced.
func (p Process) HasGCCRegions() bool { return program.Imports(p.Executable, "GOMP_parallel") }

// FindsRuntime reports whether libomptarget is sure to find the runtime under the name libomp.so.
func (p Process) FindsRuntime() bool {
	return p.Libraries.Has("libomptel-preload") || p.FindsRuntimeUnaided()
}

// FindsRuntimeUnaided reports whether the runtime has that name.
func (p Process) FindsRuntimeUnaided() bool {
	runtime, _ := p.Libraries.Find("libomp")
	return filepath.Base(runtime.Name) == "libomp.so"
}
