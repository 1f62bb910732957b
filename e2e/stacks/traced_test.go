package stacks

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

const solver = "testdata/solver.c"

// command runs with no LD_LIBRARY_PATH, so Debian's libomptarget does not find libomp.so unaided.
func command(t *testing.T, words ...string) *testkit.Cmd {
	t.Helper()
	return testkit.Command(t, words[0], words[1:]...).Env("LD_LIBRARY_PATH", "OMPTEL_FILE=trace.jsonl", "OMP_NUM_THREADS=2")
}

func run(t *testing.T, words ...string) *testkit.Cmd {
	t.Helper()
	return command(t, append([]string{testkit.Omptel(t), "run", "--"}, words...)...)
}

// script hides the program from omptel run. It is for sh to read.
func script(t *testing.T, program string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "job.sh")
	testkit.Must(t, os.WriteFile(path, []byte("#!/bin/sh\n'"+program+"' \"$@\"\nexit $?\n"), 0o600))
	return path
}

func library(t *testing.T, source string, flags ...string) string {
	t.Helper()
	return testkit.Compile(t, source, append(flags, "-shared", "-fPIC")...)
}

// hostLibrary knows nothing of offload.
func hostLibrary(t *testing.T, source string) string {
	t.Helper()
	flags := slices.DeleteFunc(testkit.OffloadFlags(t), func(flag string) bool { return strings.HasPrefix(flag, "-fopenmp-targets") })
	return testkit.Build{Compiler: testkit.Clang(t), Source: source, Flags: append(flags, "-shared", "-fPIC")}.Compile(t)
}

func openBLAS(t *testing.T) string {
	t.Helper()
	paths, _ := filepath.Glob("/usr/lib/*/openblas-openmp/libopenblas.so.0")
	if len(paths) == 0 {
		testkit.Missing(t, "libopenblas0-openmp is not installed")
	}
	return paths[0]
}

func saved(t *testing.T, result testkit.Result) testkit.Spans {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(result.Dir, "*.jsonl"))
	return testkit.ReadFiles(t, files...)
}

func checkWhole(t *testing.T, cmd *testkit.Cmd) {
	t.Helper()
	result := cmd.MustRun()
	all := saved(t, result)
	testkit.CheckRules(t, all, testkit.Rules{})
	if result.Stdout != "42\n" || len(all.Named("target kernel.c:4")) != 3 || len(all.Named("copy to device values[0:count]")) != 3 {
		t.Errorf("want three regions with their line and variables, got %v\n%v", result, all)
	}
	if strings.Contains(result.Stderr, "not traced") || strings.Contains(result.Stderr, "no target") || untracedParts(all) != "" {
		t.Errorf("all was traced, but %q is called untraced: %v", untracedParts(all), result)
	}
}

func TestALibraryMayUseOpenMPWhileItLoads(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]func(*testing.T) []string{
		"OpenBLAS": func(t *testing.T) []string {
			return []string{"-DBLAS", openBLAS(t), "-Wl,-rpath," + filepath.Dir(openBLAS(t))}
		},
		"a parallel region": func(t *testing.T) []string { return []string{hostLibrary(t, "testdata/threads.c")} },
	} {
		t.Run(name, func(t *testing.T) {
			program := testkit.Compile(t, solver, flags(t)...)
			checkWhole(t, run(t, program))
			checkWhole(t, run(t, "sh", script(t, program)))
			checkWhole(t, command(t, program).Traced())
			checkWhole(t, command(t, program).Traced().Env("LD_LIBRARY_PATH="+testkit.RuntimeDir(t)))
		})
	}
}

func TestAProgramBehindAScript(t *testing.T) {
	t.Parallel()
	checkWhole(t, run(t, "sh", script(t, testkit.Compile(t, solver))))
}

func TestPythonOpensAnOffloadLibrary(t *testing.T) {
	t.Parallel()
	source, err := filepath.Abs("testdata/solver.py")
	testkit.Must(t, err)
	python, kernel := testkit.Need(t, "python3"), library(t, "testdata/kernel.c")
	checkWhole(t, run(t, python, source, kernel))
	t.Run("after OpenBLAS", func(t *testing.T) { checkWhole(t, run(t, python, source, openBLAS(t), kernel)) })
	t.Run("after OpenMP has started", func(t *testing.T) {
		checkWhole(t, run(t, python, source, hostLibrary(t, "testdata/threads.c"), kernel))
	})
	if result := command(t, testkit.Omptel(t), "doctor", kernel).Run(); result.ExitCode != 0 {
		t.Errorf("doctor fails the library: %v", result)
	}
}

// The preloaded library stands in for a function that every user of LLVM has.
func TestOtherUsersOfLLVMStillLoadTheirPlugins(t *testing.T) {
	t.Parallel()
	compile := func(plugin string) testkit.Result {
		return run(t, testkit.Clang(t), "-fplugin="+plugin, "-fsyntax-only", "-x", "c", "/dev/null").Run()
	}
	if good, bad := compile(hostLibrary(t, "testdata/tool.c")), compile("/absent.so"); good.ExitCode != 0 ||
		bad.ExitCode != 1 || !strings.Contains(bad.Stderr, "cannot open shared object file") {
		t.Errorf("with a plugin: %v\nwith none: %v", good, bad)
	}
}
