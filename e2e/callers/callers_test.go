// Package callers tests call paths and the names of kernels. It is not a public API.
package callers

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

type node struct {
	Function, Construct, Name string
	Calls, Bytes              int64
	Seconds                   float64
	Children                  []node
}

type run struct {
	Tree    []node `json:"call_tree"`
	Kernels []node
	Total   node
	Folded  int `json:"folded_spans"`
	Notes   []string
	Uses    []struct {
		Caller node
		Count  int64
	}
}

func omptel(t *testing.T, dir string, args ...string) string {
	t.Helper()
	return testkit.Command(t, testkit.Omptel(t), args...).In(dir).MustRun().Stdout
}

// trace leaves t.jsonl in the folder that it returns.
func trace(t *testing.T, cmd *testkit.Cmd) (r run, dir string) {
	t.Helper()
	result := cmd.Env("OMPTEL_FILE=t.jsonl").MustRun()
	if strings.Contains(result.Stderr, "cannot") {
		t.Error(result)
	}
	var report struct{ Runs []run }
	testkit.Must(t, json.Unmarshal([]byte(omptel(t, result.Dir, "report", ".", "--format", "json")), &report))
	return report.Runs[0], result.Dir
}

// paths gives the nodes of one construct by their functions, as in "main heavy update".
func (r run) paths(construct string) (calls, bytes map[string]int64) {
	calls, bytes = map[string]int64{}, map[string]int64{}
	var walk func([]node, string)
	walk = func(nodes []node, above string) {
		for _, n := range nodes {
			path := strings.TrimSpace(above + " " + n.Function)
			if walk(n.Children, path); n.Construct == construct {
				calls[path], bytes[path] = calls[path]+n.Calls, bytes[path]+n.Bytes
			}
		}
	}
	walk(r.Tree, "")
	return calls, bytes
}

func TestAWrappersCostIsSplitByCallerInAFoldedRun(t *testing.T) {
	t.Parallel()
	r, dir := trace(t, testkit.Command(t, testkit.Compile(t, "testdata/shares.cpp"), "20000", "3").Traced())
	calls, bytes := r.paths("target")
	expect.Equal(t, "folded", r.Folded > 0, true)
	expect.Equal(t, "calls", calls, map[string]int64{"main heavy update": 60000, "main light update": 20000})
	expect.Equal(t, "bytes", bytes, map[string]int64{"main heavy update": 60000 * 256, "main light update": 20000 * 256})

	omptel(t, dir, "report", "t.jsonl", "-o", "calls.pprof")
	pprofTotal := func(args ...string) float64 {
		top := testkit.Command(t, testkit.Need(t, "go"), slices.Concat([]string{"tool", "pprof", "-top"}, args, []string{dir + "/calls.pprof"})...).
			Env(goEnvironment(t)...).MustRun().Stdout
		total := regexp.MustCompile(`of ([\d.]+)\w+ total`).FindStringSubmatch(top)
		if total == nil || !strings.Contains(top, "heavy") {
			t.Fatal(top)
		}
		value, _ := strconv.ParseFloat(total[1], 64)
		return value
	}
	expect.Equal(t, "pprof's bytes", pprofTotal("-sample_index=bytes", "-unit=B"), 80000.0*256)
	if got := pprofTotal("-unit=ns") / 1e9; math.Abs(got-r.Total.Seconds) > 1e-6 {
		t.Errorf("pprof has %v s, and the report %v s", got, r.Total.Seconds)
	}
}

func TestAFortranWrappersCallsAreSplitByCallerInAFoldedRun(t *testing.T) {
	t.Parallel()
	mpi := testkit.MPICH4
	r, _ := trace(t, mpi.Run(t, 1, mpi.Compile(t, "testdata/shares.f90", "-O2", "-J"+os.TempDir())))
	calls, _ := r.paths("MPI_Allreduce")
	uses := map[string]int64{}
	for _, use := range r.Uses {
		uses[use.Caller.Function] += use.Count
	}
	expect.Equal(t, "folded", r.Folded > 0, true)
	expect.Equal(t, "calls", calls, map[string]int64{"main shares solver::heavy solver::total": 60000, "main shares solver::light solver::total": 20000})
	expect.Equal(t, "uses", uses, map[string]int64{"solver::heavy": 60000, "solver::light": 20000})
}

func TestTheKernelsOfATemplateAreToldApart(t *testing.T) {
	t.Parallel()
	r, dir := trace(t, testkit.Command(t, testkit.Compile(t, "testdata/shares.cpp")).Traced())
	var names, spans []string
	for _, kernel := range r.Kernels {
		names = append(names, kernel.Name)
	}
	for _, span := range testkit.ReadFiles(t, dir+"/t.jsonl").Operation("target") {
		spans = append(spans, strings.Join(strings.Fields(span.Name)[2:], " "))
	}
	want := []string{"each<flow()::lambda 1>", "each<flow()::lambda 2>", "each<state()::lambda 1>"}
	expect.Equal(t, "kernels", slices.Sorted(slices.Values(names)), want)
	expect.Equal(t, "spans", slices.Sorted(slices.Values(spans)), want)
	text := strings.Join(strings.Fields(omptel(t, dir, "report", "t.jsonl", "--top", "0")), " ")
	for _, caller := range []string{"flow shares.cpp:29", "flow shares.cpp:30", "state shares.cpp:34", "shares.cpp:24 target in each<flow()::lambda 2>"} {
		if !strings.Contains(text, caller) {
			t.Errorf("%q is not in: %s", caller, text)
		}
	}
}

func TestEveryKindOfStackHasItsCallers(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, "testdata/stacks.c")
	r, _ := trace(t, testkit.Command(t, program, "plain").Traced())
	calls, _ := r.paths("target")
	expect.Equal(t, "calls", calls, map[string]int64{
		"main plain growing region": 5, "coroutine growing region": 1, "handler region": 1, "small region": 1,
		"(unknown callers) misleading region": 1, "main plain recursing region": 1, "(unknown callers) recursing region": 1,
		"main plain team team growing region": 3, "main plain team task region": 3, "main plain deferring": 1,
	})
	expect.Equal(t, "a note says that paths are cut", strings.Contains(strings.Join(r.Notes, ""), "nearest known callers"), true)

	r, _ = trace(t, testkit.Command(t, program, "plain").Traced().Env("OMPTEL_CALLERS=off"))
	calls, _ = r.paths("target")
	expect.Equal(t, "calls with OMPTEL_CALLERS=off", calls, map[string]int64{"region": 17, "deferring": 1})
}

func TestWithoutUnwindTablesTheCallersAreUnknown(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, "testdata/shares.cpp", "-fno-exceptions", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
	r, _ := trace(t, testkit.Command(t, program, "2", "3").Traced())
	calls, _ := r.paths("target")
	expect.Equal(t, "calls", calls, map[string]int64{"(unknown callers) update": 8})
}

func TestPastTheBoundsOnPathsNoCostIsLost(t *testing.T) {
	t.Parallel()
	r, _ := trace(t, testkit.Command(t, testkit.Compile(t, "testdata/stacks.c"), "tangled").Traced())
	roots := map[string]bool{}
	var calls int64
	for _, root := range r.Tree {
		roots[root.Function], calls = true, calls+root.Calls
	}
	expect.Equal(t, "roots", roots, map[string]bool{"main": true, "(unknown callers)": true})
	expect.Equal(t, "calls", calls, int64(1<<15))
}

func TestALibraryThatTakesAClosedOnesPlaceHasItsOwnFrames(t *testing.T) {
	t.Parallel()
	library := func(name, bytes string) string {
		flags := []string{"-O2", "-g", "-shared", "-fPIC", "-DNAME=" + name, "-DBYTES=" + bytes}
		return testkit.Build{Compiler: testkit.Clang(t), Source: "testdata/plugin.c", Flags: flags, Output: name + ".so"}.Compile(t)
	}
	r, _ := trace(t, testkit.Command(t, testkit.Compile(t, "testdata/stacks.c"), library("first", "8"), library("second", "3000")).Traced())
	calls, _ := r.paths("target")
	expect.Equal(t, "calls", calls, map[string]int64{"main enter first region": 1, "main enter second region": 1})
}

func TestCompareSaysUnderWhichCallerTheCallsChanged(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, "testdata/shares.cpp")
	_, before := trace(t, testkit.Command(t, program, "10", "3").Traced())
	_, after := trace(t, testkit.Command(t, program, "10", "9").Traced())
	var comparison struct {
		Callers []struct {
			Name  string
			Calls struct{ Before, After int }
		}
	}
	testkit.Must(t, json.Unmarshal([]byte(omptel(t, before, "compare", before, after, "--format", "json")), &comparison))
	calls := map[string][2]int{}
	for _, path := range comparison.Callers {
		calls[path.Name] = [2]int{path.Calls.Before, path.Calls.After}
	}
	expect.Equal(t, "calls", calls, map[string][2]int{"main → heavy → update": {30, 90}, "main → light → update": {10, 10}})
}

// goEnvironment lets `go tool` use the cache that built this test.
func goEnvironment(t *testing.T) []string {
	t.Helper()
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	testkit.Must(t, err)
	return []string{"GOCACHE=" + strings.TrimSpace(string(cache))}
}
