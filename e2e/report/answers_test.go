package report_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

type site struct {
	File, Function string
	Line           int
}

type hostPart struct {
	site
	Kind          string
	After, Before site
	Count         int
	Seconds       float64
	Wait          float64 `json:"wait_seconds"`
	Threads       int
	Rank          int
}

type spanNode struct {
	Name     string
	Count    int
	Seconds  float64
	Self     float64 `json:"self_seconds"`
	Kernels  float64 `json:"kernel_seconds"`
	MPI      float64 `json:"mpi_seconds"`
	Children []spanNode
}

type answers struct {
	Wall        float64 `json:"wall_seconds"`
	HostSeconds float64 `json:"host_seconds"`
	FoldedSpans int     `json:"folded_spans"`
	Total       struct{ Kernels struct{ Seconds float64 } }
	MPI         map[string]struct{ Seconds float64 }
	Host        []hostPart
	Lines       []hostPart
	Tree        []spanNode `json:"application_tree"`
	Suggested   site       `json:"suggested_step"`
	Steps       struct {
		Count int
		Slow  []slowStep
	}
}

type slowStep struct {
	Step      int
	Seconds   float64
	Different []hostPart
}

func answersFor(t *testing.T, path string) answers {
	t.Helper()
	return reportAs[struct{ Runs []answers }](t, "json", path).Runs[0]
}

func (a answers) hostPart(t *testing.T, wanted func(hostPart) bool) hostPart {
	t.Helper()
	at := slices.IndexFunc(a.Host, wanted)
	if at < 0 {
		t.Fatalf("no such part in %+v", a.Host)
	}
	return a.Host[at]
}

func near(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if math.Abs(got-want) > share*want {
		t.Errorf("%s is %g s, which is not within %g%% of %g s", what, got, 100*share, want)
	}
}

// within checks a time against bounds that hold however busy the machine is. Two clocks may differ by a little.
func within(t *testing.T, what string, got, least, most float64) {
	t.Helper()
	if got < 0.99*least || got > 1.01*most {
		t.Errorf("%s is %g s, which is not between %g s and %g s", what, got, least, most)
	}
}

// checkNamed is for the run of one process with one thread.
func checkNamed(t *testing.T, a answers) {
	t.Helper()
	var named, host float64
	for _, part := range slices.Concat(a.Lines, a.Host) {
		if part.Line+part.After.Line+part.Before.Line > 0 {
			named += part.Seconds
		}
	}
	for _, part := range a.Host {
		host += part.Seconds
	}
	near(t, "the time with a name and a line", named, a.Wall, 0.05)
	near(t, "the sum of the host's parts", host, a.HostSeconds, 0.001)
}

func TestTheExamplesTimeHasNamesAndLines(t *testing.T) {
	t.Parallel()
	for _, source := range []string{wasteSource, mendedSource, "../../examples/jacobi/jacobi.c"} {
		program := testkit.Compile(t, source, "-I../../shim/include", "-lm")
		checkNamed(t, answersFor(t, omptel(t, "run", "--file", "trace.jsonl", "--", program).MustRun().Dir))
	}
}

func runHybrid(t *testing.T, rate string, command ...string) testkit.Result {
	t.Helper()
	command = slices.Concat([]string{testkit.Omptel(t), "run", "--file", "trace.jsonl"}, command)
	return testkit.OpenMPI4.Launch(t, 2, command...).Env("OMPTEL_SPAN_RATE="+rate, "OMP_WAIT_POLICY=passive").MustRun()
}

func TestAHybridProgramsTimeIsFoundFoldedOrNot(t *testing.T) {
	t.Parallel()
	program := testkit.OpenMPI4.CompileOffload(t, "testdata/hybrid.c", testkit.Naps(t))
	for rate, folded := range map[string]bool{"unlimited": false, "0": true} {
		run := runHybrid(t, rate, "--", program)
		expect.Equal(t, "ranks", strings.Count(run.Stdout, "\n"), 2)
		for line := range strings.Lines(run.Stdout) {
			var rank int
			var between, parallel, waited float64
			_, err := fmt.Sscan(line, &rank, &between, &parallel, &waited)
			testkit.Must(t, err)
			a := answersFor(t, filepath.Join(run.Dir, fmt.Sprintf("trace.%d.jsonl", rank)))
			expect.Equal(t, "folded", a.FoldedSpans > 0, folded)
			checkNamed(t, a)

			gap := a.hostPart(t, func(p hostPart) bool { return p.After.Line == 16 && p.Before.Line == 22 })
			region := a.hostPart(t, func(p hostPart) bool { return p.Kind == "parallel" })
			expect.Equal(t, "parts", []any{gap.Kind, gap.Count, region.Line, region.Count, region.Threads}, []any{"gap", 20, 31, 20, 2})
			within(t, "the gap around the sleep", gap.Seconds, between, a.Wall-region.Seconds)
			within(t, "the parallel region", region.Seconds, 20*0.07, parallel)
			within(t, "its barrier wait", region.Wait, 1e-9, waited)

			solve := a.Tree[0]
			offload := solve.Children[0]
			expect.Equal(t, "the tree", []any{solve.Name, solve.Count, offload.Name, offload.Count}, []any{"solve", 1, "offload", 20})
			near(t, "self time", solve.Self, solve.Seconds-offload.Seconds, 1e-6)
			near(t, "MPI in a span", solve.MPI, a.MPI["MPI_Barrier"].Seconds, 1e-6)
			near(t, "kernels in a span", offload.Kernels, a.Total.Kernels.Seconds, 1e-6)
		}
		expect.Equal(t, "the suggested step", answersFor(t, run.Dir).Suggested.Line, 48)
		expect.Contains(t, omptel(t, "report", "--top", "0", run.Dir).MustRun().Stdout, "each begins at hybrid.c:48",
			"between the kernel at hybrid.c:16 and the kernel at hybrid.c:22", "Parallel regions on the host")
	}
}

func TestASlowStepIsLaidToTheRankThatStalled(t *testing.T) {
	t.Parallel()
	run := runHybrid(t, "10", "--step", "hybrid.c:48", "--", testkit.OpenMPI4.CompileOffload(t, "testdata/hybrid.c", testkit.Naps(t)), "stall")
	a := answersFor(t, run.Dir)
	expect.Equal(t, "steps", a.Steps.Count, 20)
	at := slices.IndexFunc(a.Steps.Slow, func(step slowStep) bool { return step.Step == 7 })
	if at < 0 {
		t.Fatalf("step 7 is not among the slow ones: %+v", a.Steps)
	}
	within(t, "step 7", a.Steps.Slow[at].Seconds, 2, a.Wall)
	if !slices.ContainsFunc(a.Steps.Slow[at].Different, func(p hostPart) bool { return p.Kind == "target" && p.Line == 22 && p.Rank == 1 }) {
		t.Errorf("rank 1's kernel is not among the causes: %+v", a.Steps.Slow[at])
	}
	near(t, "kernels under the span around all steps", a.Tree[0].Children[0].Kernels, a.Total.Kernels.Seconds, 1e-6)
	expect.Equal(t, "the suggested step", a.Suggested, site{})
}

func TestARunThatIsStillGoingHasItsHostTime(t *testing.T) {
	t.Parallel()
	program := testkit.Command(t, testkit.Compile(t, "testdata/endless.c")).Traced().Env("OMPTEL_FILE=trace.jsonl").Start()
	testkit.Eventually(t, "a gap", func() bool {
		text := omptel(t, "report", filepath.Join(program.Dir, "trace.jsonl")).Run().Stdout
		return strings.Contains(text, "between the kernel at endless.c:8 and the kernel at endless.c:12")
	})
}

func TestAScriptOfManyProcessesGetsOneSummary(t *testing.T) {
	t.Parallel()
	run := omptel(t, "run", "--report", "--", "sh", "-c", `for i in 1 2 3 4 5 6 7 8 9 10 11 12; do "$0"; done`, testkit.Compile(t, wasteSource)).MustRun()
	expect.Equal(t, "summaries", strings.Count(run.Stderr, "Where the time went"), 1)
	expect.Contains(t, strings.Join(strings.Fields(run.Stderr), " "), "12 runs added together", "over 12 processes", "By process")
}

func TestStepNeedsAFileAndALine(t *testing.T) {
	t.Parallel()
	for _, value := range []string{"", "solver.c", "42"} {
		run := omptel(t, "run", "--step", value, "--", "echo", "ran").Run()
		expect.Equal(t, value, []any{run.ExitCode, run.Stdout}, []any{125, ""})
		expect.Contains(t, run.Stderr, "--step")
	}
}

func TestTimeBesideAnotherThreadsKernelIsNoGap(t *testing.T) {
	t.Parallel()
	run := omptel(t, "run", "--file", "trace.jsonl", "--", testkit.Compile(t, "testdata/overlap.c")).MustRun()
	var slept float64
	_, err := fmt.Sscan(run.Stdout, &slept)
	testkit.Must(t, err)
	a := answersFor(t, run.Dir)
	within(t, "the gap around the sleep", a.hostPart(t, func(p hostPart) bool { return p.After.Line == 23 && p.Before.Line == 28 }).Seconds, slept, a.Wall-1.8)
	var host float64
	for _, part := range a.Host {
		host += part.Seconds
	}
	if host > a.Wall-1.8 {
		t.Errorf("%g s of %g s are called the host's, though kernels ran for 1.8 s: %+v", host, a.Wall, a.Host)
	}
}
