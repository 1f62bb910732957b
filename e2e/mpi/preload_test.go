package mpi_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

const ring = "testdata/ring.c"

// install copies the built prefix, with only the named MPI libraries, to a path with a space.
func install(t *testing.T, kinds ...string) (omptel string) {
	t.Helper()
	prefix := filepath.Join(t.TempDir(), "my tools")
	files := []string{"bin/omptel", "lib/libomptel.so", "lib/libomptel-annotations.so"}
	for _, kind := range kinds {
		files = append(files, "lib/libomptel-"+kind+".so")
	}
	for _, file := range files {
		testkit.Command(t, "install", "-D", filepath.Join(testkit.Prefix(t), file), filepath.Join(prefix, file)).MustRun()
	}
	return filepath.Join(prefix, files[0])
}

func checkRing(t *testing.T, launch *testkit.Cmd) testkit.Result {
	t.Helper()
	all, result := collect(t, launch)
	if countLinks(all) != 2 || len(calls(all)) != 2*4 || len(result.Notices()) > 0 || strings.Count(result.Stdout, "token 1") != 2 {
		t.Errorf("want one message to each of two ranks, got %v\n%v", all, result)
	}
	checkLinks(t, all, all)
	return result
}

func checkOneNotice(t *testing.T, result testkit.Result, want string) {
	t.Helper()
	if notices := result.Notices(); len(notices) != 1 || !strings.Contains(notices[0], want) {
		t.Errorf("want one notice with %q, got %q", want, notices)
	}
}

func TestAPrefixMayHaveASpace(t *testing.T) {
	t.Parallel()
	checkRing(t, mpich.Launch(t, 2, install(t, "mpich"), "run", "--", mpich.Compile(t, ring), "1"))
}

func TestAProgramBehindAScriptIsTraced(t *testing.T) {
	t.Parallel()
	underBoth(t, func(t *testing.T, mpi testkit.MPI) {
		checkRing(t, mpi.Run(t, 2, "sh", "-c", `ls >/dev/null && "$PROGRAM" 1`).Env("PROGRAM="+mpi.Compile(t, ring)))
	})
}

func loader(t *testing.T) string {
	t.Helper()
	return testkit.Build{Compiler: "cc", Source: "testdata/loader.c", Flags: []string{"-ldl"}}.Compile(t)
}

func TestAnMPIThatIsOpenedLaterIsTraced(t *testing.T) {
	t.Parallel()
	underBoth(t, func(t *testing.T, mpi testkit.MPI) {
		checkRing(t, mpi.Run(t, 2, "sh", "-c", `"$LOADER" "$MODULE" 1`).
			Env("LOADER="+loader(t), "MODULE="+mpi.Compile(t, ring, "-shared", "-fPIC")))
	})
}

// preloading goes through links, since the checkout's path may have a space and LD_PRELOAD may not.
func preloading(t *testing.T, libraries ...string) string {
	t.Helper()
	var paths []string
	for _, library := range libraries {
		folder := filepath.Join(t.TempDir(), "lib")
		testkit.Must(t, os.Symlink(filepath.Dir(library), folder))
		paths = append(paths, filepath.Join(folder, filepath.Base(library)))
	}
	return "LD_PRELOAD=" + strings.Join(paths, ":")
}

func libraryFor(t *testing.T, mpi testkit.MPI) string {
	t.Helper()
	return filepath.Join(testkit.Prefix(t), "lib", "libomptel-"+mpi.Family+".so")
}

func TestAnotherPMPIToolSeesEachCallOnceAndSoDoWe(t *testing.T) {
	t.Parallel()
	underBoth(t, func(t *testing.T, mpi testkit.MPI) {
		shared, ours := mpi.Compile(t, "testdata/counter.c", "-shared", "-fPIC"), libraryFor(t, mpi)
		plain := mpi.Compile(t, ring)
		for name, command := range map[string][]string{
			"preloaded after us":  {preloading(t, ours, shared), plain},
			"preloaded before us": {preloading(t, shared, ours), plain},
			"linked as a library": {preloading(t, ours), mpi.Compile(t, ring, shared)},
			"in the program":      {preloading(t, ours), mpi.Compile(t, ring, mpi.Compile(t, "testdata/counter.c", "-c"))},
		} {
			t.Run(name, func(t *testing.T) {
				result := checkRing(t, mpi.Launch(t, 2, "env", command[0], command[1], "1"))
				if strings.Count(result.Stdout, "the other tool saw 1 send") != 2 {
					t.Errorf("got %v", result)
				}
			})
		}
	})
}

func TestWithBothLibrariesPreloadedTheOneThatFitsTracesAndNeitherComplains(t *testing.T) {
	t.Parallel()
	both := preloading(t, libraryFor(t, openMPI), libraryFor(t, mpich))
	underBoth(t, func(t *testing.T, mpi testkit.MPI) {
		checkRing(t, mpi.Launch(t, 2, "env", both, mpi.Compile(t, ring), "1"))
		checkRing(t, mpi.Launch(t, 2, "env", both, loader(t), mpi.Compile(t, ring, "-shared", "-fPIC"), "1"))
	})
}

func TestASerialProgramFindsNoMPISymbol(t *testing.T) {
	t.Parallel()
	const source = "testdata/optional.c"
	module := func(name string, flags ...string) string {
		return testkit.Build{Compiler: "cc", Source: source, Output: name, Flags: append(flags, "-DMODULE", "-shared", "-fPIC", "-ldl")}.Compile(t)
	}
	linked, opened := module("liblinked.so", "-Wl,-z,now", "-Wl,--hash-style=sysv"), module("libopened.so")
	for _, flag := range []string{"-pie", "-no-pie"} {
		program := testkit.Build{Compiler: "cc", Source: source, Flags: []string{flag, "-fPIC", "-Wl,--no-as-needed", linked, "-ldl"}}.Compile(t)
		want := testkit.Command(t, program, opened).MustRun()
		if strings.Count(want.Stdout, "serial") != 3 {
			t.Fatalf("untraced: %v", want)
		}
		for _, preload := range []string{preloading(t, libraryFor(t, mpich)), preloading(t, libraryFor(t, openMPI), libraryFor(t, mpich))} {
			got := testkit.Command(t, program, opened).Env(preload).MustRun()
			if got.Stdout != want.Stdout || got.Stderr != "" {
				t.Errorf("%s, %s: %v", flag, preload, got)
			}
		}
	}
}

func TestAnMPIProgramFindsOnlyTheSymbolsThatItsMPIHas(t *testing.T) {
	t.Parallel()
	program := openMPI.Compile(t, "testdata/optional.c", "-Wl,--no-as-needed", "-ldl")
	result := testkit.Command(t, program).Env(preloading(t, libraryFor(t, openMPI))).MustRun()
	if want := "parallel: MPI_Init PMPI_Send dlsym\n"; result.Stdout != want {
		t.Errorf("want %q, got %v", want, result)
	}
}

func TestAnMPIThatIsFoundWithDlsymIsTracedOrSaidNotToBe(t *testing.T) {
	t.Parallel()
	finder := testkit.Build{Compiler: "cc", Source: "testdata/finder.c", Flags: []string{"-ldl"}}.Compile(t)
	both, module := preloading(t, libraryFor(t, openMPI), libraryFor(t, mpich)), mpich.Compile(t, ring, "-shared", "-fPIC")
	all, result := collect(t, mpich.Launch(t, 1, "env", both, finder, module, "everywhere"))
	if len(calls(all)) != 2 || len(result.Notices()) > 0 {
		t.Errorf("want MPI_Init and MPI_Finalize, got %v\n%v", all, result)
	}
	all, result = collect(t, mpich.Launch(t, 2, "env", both, finder, module, "in the module"))
	if len(calls(all)) > 0 {
		t.Errorf("got %v", all)
	}
	checkOneNotice(t, result, "called MPI_Init in the MPI library itself")
}

func TestAProgramWithAddressSanitizerRuns(t *testing.T) {
	t.Parallel()
	checkRing(t, mpich.Run(t, 2, mpich.Compile(t, ring, "-fsanitize=address"), "1").Env("ASAN_OPTIONS=detect_leaks=0"))
}

func TestTheLibraryOfTheOtherMPIStepsAside(t *testing.T) {
	t.Parallel()
	underBoth(t, func(t *testing.T, mpi testkit.MPI) {
		preload := preloading(t, libraryFor(t, map[string]testkit.MPI{"mpich": openMPI, "openmpi": mpich}[mpi.Family]))
		all, result := collect(t, mpi.Launch(t, 2, "env", preload, mpi.Compile(t, ring), "1"))
		if len(calls(all)) > 0 || strings.Count(result.Stdout, "token 1") != 2 {
			t.Errorf("got %v\n%v", all, result)
		}
		checkOneNotice(t, result, "another MPI")
	})
}

func TestAnMPIWithoutALibraryIsSaidOnceAndTheOffloadIsTraced(t *testing.T) {
	t.Parallel()
	all, result := collect(t, openMPI.Launch(t, ranks, install(t, "mpich"), "run", "--", jacobi(t, openMPI), "1", "9"))
	if len(calls(all)) > 0 || len(all.Operation("target")) != ranks {
		t.Errorf("got %v", all)
	}
	checkOneNotice(t, result, "libomptel-openmpi.so")
}

func TestAChildThatUsesNoMPIStartsNoSidecar(t *testing.T) {
	t.Parallel()
	result := testkit.Command(t, "sh", "-c", "ls /proc/self/fd").
		Env("OMPTEL_FILE=trace.jsonl", preloading(t, libraryFor(t, openMPI))).MustRun()
	if files, err := os.ReadDir(result.Dir); err != nil || len(files) > 0 || result.Stderr != "" {
		t.Errorf("got files %v, %v, %v", files, err, result)
	}
}
