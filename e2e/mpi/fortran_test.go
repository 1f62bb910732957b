package mpi_test

import (
	"path/filepath"
	"testing"

	"github.com/omptel/omptel/internal/testkit"
	"github.com/omptel/omptel/spans"
)

func TestAProgramInBothLanguagesCountsEachMessageOnce(t *testing.T) {
	underBoth(t, func(t *testing.T, mpi testkit.MPI) {
		program := mpi.Compile(t, "testdata/mixed.f90", mpi.Compile(t, "testdata/mixed.c", "-c"))
		all, result := collect(t, mpi.Run(t, 1, program))
		sends := all.Named("MPI_Bsend")
		if len(sends) != 2 || countLinks(all) != 2 || len(result.Notices()) > 0 {
			t.Fatalf("got %v\n%v", all, result)
		}
		checkLinks(t, all, all)
		for bytes, file := range map[int]string{4: "mixed.f90", 8: "mixed.c"} {
			if got := sends.With(spans.KeyMPIBytes, bytes).Only(t).Attributes.Text(spans.KeyFile); filepath.Base(got) != file {
				t.Errorf("the send of %d bytes is from %q, want %s", bytes, got, file)
			}
		}
	})
}
