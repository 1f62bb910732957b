package mpi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

// exchange runs a ring of three ranks, checks its links and lines, and lists each rank's calls.
func exchange(t *testing.T, mpi testkit.MPI, build testkit.Build) (list []string) {
	t.Helper()
	all, result := collect(t, mpi.Run(t, 3, build.Compile(t)))
	written, err := os.ReadFile(filepath.Join(result.Dir, "exchange.dat"))
	if err != nil || len(written) != 3*24 || countLinks(all) != 3*3 || len(result.Notices()) > 0 {
		t.Fatalf("want a file and three links on each rank, got %v, %v\n%v", err, all, result)
	}
	checkLinks(t, all, all)
	source, err := os.ReadFile(build.Source)
	testkit.Must(t, err)
	lines := strings.Split("\n"+string(source), "\n")
	module := slices.ContainsFunc(build.Flags, func(flag string) bool { return strings.HasPrefix(flag, "-DUSE_") })
	misplaceable := []string{"MPI_Init", "MPI_Test", "MPI_Barrier", "MPI_Wait", "MPI_File_close", "MPI_Finalize"}
	for _, call := range inOrder(calls(all)) {
		file, line := call.Attributes.Text(spans.KeyFile), call.Attributes.Int(spans.KeyLine)
		// gfortran 12 writes the procedure's last line for some calls with an intent(out) argument.
		misplaced := module && lines[line] == "end program" && slices.Contains(misplaceable, call.Name)
		if filepath.Base(file) != filepath.Base(build.Source) || !strings.Contains(lines[line], call.Name+"(") && !misplaced {
			t.Errorf("%s is said to be at %s:%d", call.Name, file, line)
		}
		list = append(list, fmt.Sprint(rankOf(call), " ", call.Name, message(call), len(call.Links)))
	}
	return list
}

func TestARingGivesTheSameSpansInCAndInEachFortranBinding(t *testing.T) {
	t.Parallel()
	underBoth(t, testBindings)
}

func testBindings(t *testing.T, mpi testkit.MPI) {
	want := exchange(t, mpich, mpich.Build(t, "testdata/exchange.c"))
	if len(want) != 3*18 {
		t.Fatalf("want 18 calls on each rank, got %q", want)
	}
	const fortran = "testdata/exchange.F90"
	builds := map[string]testkit.Build{
		"C":           mpi.Build(t, "testdata/exchange.c"),
		"mpif.h":      mpi.Build(t, fortran, "-fallow-argument-mismatch"),
		"use mpi":     mpi.Build(t, fortran, "-DUSE_MPI"),
		"use mpi_f08": mpi.Build(t, fortran, "-DUSE_MPI_F08"),
		"flang":       withFlang(t, mpi.Build(t, fortran)),
	}
	if mpi.Name == mpich.Name { // the others lack these names, or do not know their MPI_IN_PLACE
		builds["two underscores"] = mpi.Build(t, fortran, "-fallow-argument-mismatch", "-fsecond-underscore")
	}
	for name, build := range builds {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, exchange(t, mpi, build)); diff != "" {
				t.Errorf("rank, call, peer, tag, bytes and links (-want +got):\n%s", diff)
			}
		})
	}
}

// withFlang keeps the wrapper's folders and libraries, and leaves its flags for gfortran out.
func withFlang(t *testing.T, build testkit.Build) testkit.Build {
	t.Helper()
	flags := []string{"-g", "-L" + testkit.RuntimeDir(t)}
	for _, word := range strings.Fields(testkit.Command(t, build.Compiler, "-show").Env(build.Env...).MustRun().Stdout) {
		if folder, found := strings.CutPrefix(word, "-L"); found {
			flags = append(flags, word, "-Wl,-rpath,"+folder)
		} else if strings.HasPrefix(word, "-I") || strings.HasPrefix(word, "-l") {
			flags = append(flags, word)
		}
	}
	return testkit.Build{Compiler: "flang-new-19", Source: build.Source, Flags: flags}
}

func TestAProgramInBothLanguagesCountsEachMessageOnce(t *testing.T) {
	t.Parallel()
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

func TestTheFortranExampleLinksItsHalos(t *testing.T) {
	t.Parallel()
	out := testkit.Example(t, "mpi-heat", "MPIFC="+openMPI.Tool(t, "mpif90"))
	alone := openMPI.Launch(t, 1, filepath.Join(out, "mpi-heat")).MustRun()
	all, result := collect(t, openMPI.Run(t, 2, filepath.Join(out, "mpi-heat")))
	if countLinks(all) != 2*50 || result.Stdout != alone.Stdout || !strings.Contains(alone.Stdout, "degrees") {
		t.Errorf("want both halos of 50 sweeps linked, and %q; got %v\n%v", alone.Stdout, all, result)
	}
	checkLinks(t, all, all)
}
