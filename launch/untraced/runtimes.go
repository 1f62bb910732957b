package untraced

import (
	"fmt"

	"github.com/omptel/omptel/launch/program"
)

// OffloadFlags says how to build a program whose target regions can be traced.
const OffloadFlags = "-fopenmp with --offload-arch=GPU, or with -fopenmp-targets=x86_64-pc-linux-gnu if there is no GPU"

// Runtime is an OpenMP runtime, known by its library's name.
type Runtime struct {
	Stem, Vendor string
	// NeedsLibomptarget says that offload is a library of its own.
	NeedsLibomptarget bool
	// NoToolFix is for one that starts no tool.
	NoToolFix string
	Path      string
}

// runtimes is in order of precedence: another library may bring libgomp along.
var runtimes = []Runtime{
	{Stem: "libnvomp", Vendor: "NVHPC's", NoToolFix: "compile and link with -mp=ompt, as in -mp=gpu,ompt"},
	{Stem: "libiomp5", Vendor: "Intel's", NeedsLibomptarget: true, NoToolFix: "use a newer oneAPI, or clang"},
	{Stem: "libcraymp", Vendor: "Cray's", NoToolFix: "use a newer CCE, or clang"},
	{Stem: "libomp", Vendor: "LLVM's", NeedsLibomptarget: true, NoToolFix: "use a libomp that was built with LIBOMP_OMPT_SUPPORT=ON"},
	{Stem: "libgomp", Vendor: "GCC's", NeedsLibomptarget: true, NoToolFix: "build with clang or flang: " + OffloadFlags},
}

// FindRuntime returns false if none of the libraries is an OpenMP runtime.
func FindRuntime(libraries program.Libraries) (Runtime, bool) {
	for _, runtime := range runtimes {
		if library, found := libraries.Find(runtime.Stem); found {
			runtime.Path = library.Path
			return runtime, true
		}
	}
	return Runtime{}, false
}

func (r Runtime) String() string { return fmt.Sprintf("%s %s (%s)", r.Vendor, r.Stem, r.Path) }

// NoToolInterface is the cause for a runtime that is known to start no tool.
func (r Runtime) NoToolInterface() Cause {
	return Cause{Part: Offload, Text: r.String() + " has no tool interface (OMPT)", Fix: r.NoToolFix}
}
