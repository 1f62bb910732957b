package preload_test

import (
	"strings"
	"testing"

	"github.com/omptel/omptel/launch/preload"
	"github.com/omptel/omptel/launch/program"
)

func TestTheMPIIsToldFromItsCompanions(t *testing.T) {
	for names, want := range map[string]preload.MPI{
		"libmpi_gtl_hsa.so.0 libmpifort_cray.so.12 libmpi_cray.so.12":            {Kind: preload.MPICH, Name: "libmpi_cray.so.12"},
		"libmpifort_gnu_123.so.12 libmpi_gtl_cuda.so.0 libmpi_gnu_123.so.12.0.0": {Kind: preload.MPICH, Name: "libmpi_gnu_123.so.12.0.0"},
		"libmpichf90_cray.so.3 libmpich_cray.so.3":                               {Name: "libmpich_cray.so.3"},
		"libmpi_ilp64.so.4 libmpicxx.so.12 libmpi.so.12":                         {Kind: preload.MPICH, Name: "libmpi.so.12"},
		"libmpi_usempif08.so.40 libmpi_mpifh.so.40 libmpi.so.40.30.4":            {Kind: preload.OpenMPI, Name: "libmpi.so.40.30.4"},
		"libmpi_abi.so.1": {Kind: preload.StandardABI, Name: "libmpi_abi.so.1"},
		"libmpi_abi.so.0": {Name: "libmpi_abi.so.0"},
		"libmpi_gtl_cuda.so.0 libmpiseq.so.5 libmpir.so.23": {},
	} {
		var libraries program.Libraries
		for name := range strings.FieldsSeq(names) {
			libraries = append(libraries, program.Library{Name: name})
		}
		if got, found := preload.Linked(libraries); got != want || found != (want.Name != "") {
			t.Errorf("%s: got %v, want %v", names, got, want)
		}
	}
}
