package stacks

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

// untracedParts gives each process's list, one after the other.
func untracedParts(all testkit.Spans) (lists string) {
	for _, span := range all {
		if parts := span.Attributes["omptel.untraced"]; parts != nil {
			lists += fmt.Sprint(parts)
		}
	}
	return lists
}

func checkCause(t *testing.T, result testkit.Result, cause string) {
	t.Helper()
	if notices := result.Notices(); !strings.HasPrefix(result.Stdout, "42\n") || len(notices) != 1 || !strings.Contains(notices[0], cause) {
		t.Errorf("want one line with %q, got %v", cause, result)
	}
}

func checkDoctorSays(t *testing.T, doctor *testkit.Cmd, cause string) {
	t.Helper()
	if result := doctor.Run(); !strings.Contains(result.Stdout, cause) {
		t.Errorf("doctor does not say %q: %v", cause, result)
	}
}

func TestRunAndDoctorNameWhatKeepsTheToolOut(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		program, cause string
		env            []string
	}{
		"OMP_TOOL": {testkit.Compile(t, solver), `OMP_TOOL="disabled"`, []string{"OMP_TOOL=disabled"}},
		"GCC": {
			testkit.Build{Compiler: "gcc", Source: solver, Flags: []string{"-fopenmp", "-foffload=disable"}}.Compile(t),
			"has no tool interface", []string{"OMP_TARGET_OFFLOAD"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkCause(t, run(t, c.program).Env(c.env...).MustRun(), c.cause)
			checkCause(t, run(t, "sh", script(t, c.program)).Env(c.env...).MustRun(), c.cause)
			checkDoctorSays(t, command(t, testkit.Omptel(t), "doctor", c.program).Env(c.env...), c.cause)
		})
	}
}

func TestAnotherToolRunsBesideOursOrIsNamed(t *testing.T) {
	t.Parallel()
	tool, err := filepath.Abs("testdata/tool.c")
	testkit.Must(t, err)
	toolLibrary := hostLibrary(t, tool)
	withOwnTool := testkit.Compile(t, solver, tool)
	for program, module := range map[string]string{withOwnTool: withOwnTool, testkit.Compile(t, solver, toolLibrary): toolLibrary} {
		checkWhole(t, run(t, "sh", script(t, program)))
		checkDoctorSays(t, command(t, testkit.Omptel(t), "doctor", program), module+", runs beside omptel")
		checkDoctorSays(t, command(t, testkit.Omptel(t), "doctor", program).Traced(), module+", comes first")
	}
	// A runtime that comes with dlopen has chosen its tool before ours can step in.
	python := run(t, testkit.Need(t, "python3"), filepath.Join(filepath.Dir(tool), "solver.py"), library(t, "testdata/kernel.c", toolLibrary))
	checkCause(t, python.MustRun(), "another OMPT tool, in "+toolLibrary)
}

func TestAnUntracedProgramIsNamedBesideATracedOne(t *testing.T) {
	t.Parallel()
	result := run(t, "sh", "-c", `"$SOLVER"; OMP_TOOL=disabled "$SOLVER"`).Env("SOLVER=" + testkit.Compile(t, solver)).MustRun()
	if strings.Count(result.Stderr, "OMP_TOOL=") != 1 || len(saved(t, result).Operation("target")) != 3 {
		t.Errorf("got %v", result)
	}
}

func TestALibraryThatOnlyBringsLibgompIsNoFault(t *testing.T) {
	t.Parallel()
	helper := testkit.Build{Compiler: "gcc", Source: solver, Flags: []string{"-DBLAS", openBLAS(t)}}.Compile(t)
	checkWhole(t, run(t, "sh", "-c", `"$HELPER" >/dev/null; "$SOLVER"`).Env("HELPER="+helper, "SOLVER="+testkit.Compile(t, solver)))
}

func TestAnMPIJobWithOnlyTheTwoVariables(t *testing.T) {
	t.Parallel()
	const cause = "omptel's MPI library is not preloaded"
	for _, mpi := range []testkit.MPI{testkit.OpenMPI4, testkit.MPICH4} {
		t.Run(mpi.Name, func(t *testing.T) {
			program := mpi.CompileOffload(t, solver, "-DMPI")
			collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
			checkCause(t, mpi.Launch(t, 2, program).Traced().To(collector).MustRun(), cause)
			if parts := untracedParts(collector.Spans()); parts != "[mpi][mpi]" {
				t.Errorf("the ranks call %q untraced", parts)
			}
			checkDoctorSays(t, command(t, testkit.Omptel(t), "doctor", program).Traced(), cause)

			// Linking MPI is not using it.
			checkWhole(t, mpi.Launch(t, 1, program, "serial").Traced().Env("OMPTEL_FILE=trace.jsonl"))
			checkWhole(t, mpi.Run(t, 1, program).Env("OMPTEL_FILE=trace.jsonl"))
		})
	}
}

// A program that defines PMPI_Init stands in for one with a static MPI.
func TestAStaticMPI(t *testing.T) {
	t.Parallel()
	const cause = "MPI is linked statically"
	program := testkit.Compile(t, solver, "-Wl,--defsym=PMPI_Init=main")
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	checkCause(t, testkit.MPICH4.Run(t, 2, program).To(collector).MustRun(), cause)
	checkDoctorSays(t, command(t, testkit.Omptel(t), "doctor", program), cause)
}

func TestAnMPIThatOurLibraryDoesNotFitIsMarked(t *testing.T) {
	t.Parallel()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	libraries := "LD_LIBRARY_PATH=" + testkit.RuntimeDir(t) + ":" + filepath.Dir(testkit.Library(t))
	launch := testkit.MPICH4.Launch(t, 1, "env", libraries, "LD_PRELOAD=libomptel-openmpi.so", testkit.MPICH4.CompileOffload(t, solver, "-DMPI"))
	checkCause(t, launch.Traced().To(collector).MustRun(), "another MPI")
	if parts := untracedParts(collector.Spans()); parts != "[mpi]" {
		t.Errorf("%q is called untraced", parts)
	}
}

func TestAnMPIJobWhoseRuntimeStartsNoTool(t *testing.T) {
	t.Parallel()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	program := testkit.MPICH4.CompileOffload(t, solver, "-DMPI")
	checkCause(t, testkit.MPICH4.Run(t, 2, program).To(collector).Env("OMP_TOOL=disabled").MustRun(), "OMP_TOOL=")
	if parts := untracedParts(collector.Spans()); parts != "[offload][offload]" {
		t.Errorf("the ranks call %q untraced", parts)
	}
}

func TestOffloadThatCannotReachTheToolIsMarked(t *testing.T) {
	t.Parallel()
	result := command(t, testkit.Compile(t, solver)).Traced().MustRun()
	if parts := untracedParts(saved(t, result)); parts != "[offload]" || !strings.Contains(result.Stderr, "could not open libomp.so") {
		t.Errorf("%q is called untraced: %v", parts, result)
	}
}

func TestTwoUntracedPartsAreTwoEntries(t *testing.T) {
	t.Parallel()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	testkit.MPICH4.Launch(t, 1, testkit.MPICH4.CompileOffload(t, solver, "-DMPI")).Traced().To(collector).Env("LD_LIBRARY_PATH").MustRun()
	if parts := fmt.Sprintf("%q", collector.Spans().Role("process").Only(t).Attributes["omptel.untraced"]); parts != `["mpi" "offload"]` {
		t.Errorf("got %s", parts)
	}
}

func TestParallelRegionsFromGCCAreNamedOnceBesideTracedMPI(t *testing.T) {
	t.Parallel()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	program := testkit.MPICH4.Compile(t, "testdata/hybrid.c", "-fopenmp")
	checkCause(t, testkit.MPICH4.Run(t, 2, program).To(collector).MustRun(), "has no tool interface")
	if parts := untracedParts(collector.Spans()); parts != "" {
		t.Errorf("%q is called untraced", parts)
	}
	if result := testkit.MPICH4.Run(t, 1, program).To(collector).Env("OMPTEL_HOST=Off").MustRun(); len(result.Notices()) > 0 {
		t.Errorf("the regions were not wanted, but got %v", result)
	}
}

func TestAScriptThatReplacesThePreloadsIsSuspected(t *testing.T) {
	t.Parallel()
	launch := testkit.MPICH4.Run(t, 1, "sh", "-c", `LD_PRELOAD= "$PROGRAM"`)
	checkCause(t, launch.Env("OMPTEL_FILE=trace.jsonl", "PROGRAM="+testkit.MPICH4.Compile(t, "testdata/hybrid.c")).MustRun(), "LD_PRELOAD")
}

func TestALibraryThatIsOpenedWithDeepBindingIsTracedOrMarked(t *testing.T) {
	t.Parallel()
	source, err := filepath.Abs("testdata/solver.py")
	testkit.Must(t, err)
	python := func() *testkit.Cmd {
		return run(t, testkit.Need(t, "python3"), source, library(t, "testdata/kernel.c")).Env("DEEPBIND=1")
	}
	result := python().MustRun()
	checkCause(t, result, "RTLD_DEEPBIND")
	if parts := untracedParts(saved(t, result)); parts != "[offload]" {
		t.Errorf("%q is called untraced", parts)
	}
	result = python().Env("LD_LIBRARY_PATH=" + testkit.RuntimeDir(t)).MustRun()
	if all := saved(t, result); len(all.Operation("target")) != 3 || untracedParts(all) != "" {
		t.Errorf("the remedy does not work: %v", result)
	}
}
