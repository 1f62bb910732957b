package preload

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/omptel/omptel/launch/program"
)

// Helper is the library that `omptel run` always preloads. Its source is in shim/preload.
const Helper = "libomptel-preload.so"

// Kind is a family of MPIs with one ABI. It is empty for an MPI of any other family.
type Kind string

// The kinds that `make build` has a library for, if it finds their headers.
const (
	OpenMPI Kind = "openmpi"
	MPICH   Kind = "mpich"
	// StandardABI is the ABI that MPI 5 defines, which any MPI may offer beside its own.
	StandardABI Kind = "mpiabi"
)

// Kinds lists them.
var Kinds = []Kind{OpenMPI, MPICH, StandardABI}

// MPI is the MPI that a program links.
type MPI struct {
	Kind Kind
	// Name is that of its library, such as libmpi.so.40.
	Name string
}

var (
	// Cray names its MPI after the compiler, as in libmpi_gnu_123, and older ones libmpich_cray.
	mpiStem = regexp.MustCompile(`^libmpi(ch)?(_|$)`)
	// Bindings for other languages, Cray's GPU transport and Intel's 64-bit integers come beside the MPI.
	companionStem = regexp.MustCompile(`^libmpi_(cxx|mpifh|usempi|java|gtl_|ilp64)`)
)

// Linked returns false if none of the libraries is an MPI.
func Linked(libraries program.Libraries) (MPI, bool) {
	for _, library := range libraries {
		if stem := library.Stem(); mpiStem.MatchString(stem) && !companionStem.MatchString(stem) {
			name := filepath.Base(library.Name)
			return MPI{kindOf(name), name}, true
		}
	}
	return MPI{}, false
}

func kindOf(name string) Kind {
	stem, version, _ := strings.Cut(name, ".so.")
	major, _, _ := strings.Cut(version, ".")
	switch {
	case stem == "libmpi_abi" && major == "1":
		return StandardABI
	case major == "40": // Open MPI 3 to 5
		return OpenMPI
	case major == "12": // the ABI that Intel MPI, MVAPICH and Cray MPICH share with MPICH
		return MPICH
	default:
		return ""
	}
}

// Built returns the paths of the MPI libraries that are in the folder of omptel's libraries.
func Built(folder string) (paths []string) {
	for _, kind := range Kinds {
		if path, err := (MPI{Kind: kind}).Library(folder); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// Library returns the path of omptel's library for this MPI in the folder of its libraries. The
// error is a clause for the user.
func (m MPI) Library(folder string) (string, error) {
	if m.Kind == "" {
		return "", fmt.Errorf("the program's MPI (%s) is not Open MPI 3 to 5, and has neither MPICH's ABI nor MPI 5's standard one", m.Name)
	}
	path := filepath.Join(folder, "libomptel-"+string(m.Kind)+".so")
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("there is no %s for the program's MPI (%s)", path, m.Name)
	}
	return path, nil
}
