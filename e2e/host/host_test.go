// Package host_test checks the host's parallel regions, pausing, and life beside another tool.
package host_test

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

// command prepares a program under omptel run.
func command(t *testing.T, program string, args ...string) *testkit.Cmd {
	t.Helper()
	return testkit.Command(t, testkit.Omptel(t), append([]string{"run", "--", program}, args...)...).
		Env("OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive")
}

func trace(t *testing.T, cmd *testkit.Cmd) (testkit.Spans, testkit.Result) {
	t.Helper()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	result := cmd.To(collector).MustRun()
	testkit.CheckRules(t, collector.Spans(), testkit.Rules{})
	return collector.Spans(), result
}

func hostFlags(t *testing.T) []string {
	t.Helper()
	return slices.DeleteFunc(append(testkit.OffloadFlags(t), "-O2", "-g"), func(flag string) bool { return strings.HasPrefix(flag, "-fopenmp-targets") })
}

func withoutOffload(t *testing.T, source string, flags ...string) string {
	t.Helper()
	return testkit.Build{Compiler: "clang-" + testkit.LLVM(), Source: source, Flags: append(hostFlags(t), flags...)}.Compile(t)
}

func TestTimeAndWaitAreWhatTheProgramMeasures(t *testing.T) {
	t.Parallel()
	all, result := trace(t, command(t, withoutOffload(t, "testdata/loops.c")))
	if lines := strings.Count(result.Stdout, "\n"); lines != 4 || result.Stderr != "" {
		t.Fatal(result)
	}
	for text := range strings.Lines(result.Stdout) {
		var line int
		var took, waited, queued float64
		_, err := fmt.Sscan(text, &line, &took, &waited, &queued)
		testkit.Must(t, err)
		region := all.Named(fmt.Sprintf("parallel loops.c:%d", line)).Operation("parallel").Only(t)
		wait := float64(region.Attributes.Int(spans.KeyWaitDuration))
		// One thread that lacks a core between the two measurements changes the wait of all three.
		if math.Abs(float64(region.Duration())-took) > took/10+queued || math.Abs(wait-waited) > waited/10+3*queued || region.Attributes.Int(spans.KeyThreads) != 3 {
			t.Errorf("the program measured %s and the span took %d: %v", text, region.Duration(), region.Attributes)
		}
	}
}

// checkShapes holds the spans of testdata/shapes.c against its comments.
func checkShapes(t *testing.T, all testkit.Spans) {
	t.Helper()
	source, err := os.ReadFile("testdata/shapes.c")
	testkit.Must(t, err)
	expected, comment := 0, regexp.MustCompile(`// spans (\d) threads (\d) ?(\w*)`)
	for index, text := range strings.Split(string(source), "\n") {
		match := comment.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		count, _ := strconv.Atoi(match[1])
		threads, _ := strconv.Atoi(match[2])
		expected += count
		found := all.Operation("parallel").With(spans.KeyLine, index+1).With(spans.KeyThreads, threads)
		if len(found) != count {
			t.Errorf("%q gave %v", text, found)
		}
		for _, region := range found {
			children := all.Children(region).Operation("target")
			if want := map[string]int{"offloads": 3, "nests": 4}[match[3]]; len(children) != want || region.Attributes.Has("omptel.inferred") {
				t.Errorf("%q has %v and the children %v", text, region.Attributes, children)
			}
		}
	}
	if found := all.Operation("parallel"); len(found) != expected {
		t.Errorf("want %d regions, got %v", expected, found)
	}
	if children := all.Children(all.Named("solve").Only(t)); len(children) != 2 || len(children.Operation("parallel")) != 2 {
		t.Errorf("the application's span has %v", children)
	}
	all.Operation("target").With("omp.nowait", true).Only(t)
}

func TestOnlyOutermostRegionsOfTheHostAreSpans(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, "testdata/shapes.c")
	all, _ := trace(t, command(t, program))
	checkShapes(t, all)

	all, _ = trace(t, command(t, program).Env("OMPTEL_HOST=off"))
	if totals := all.Totals(); totals["parallel"].Count != 0 || totals["target"].Count != 11 {
		t.Errorf("with OMPTEL_HOST=off: %v", totals)
	}
}

func TestRegionsFoldAndNeedOnlyTheVariable(t *testing.T) {
	t.Parallel()
	const regions = 30_000
	cmd := testkit.Command(t, withoutOffload(t, "testdata/many.c"), fmt.Sprint(regions)).Traced()
	all, result := trace(t, cmd.Env("OMP_WAIT_POLICY=passive", "OMPTEL_SPAN_RATE=10"))
	if all.Totals()["parallel"].Count != regions || len(all) > regions/2 || len(result.Notices()) != 1 {
		t.Errorf("%d spans, with the totals %v: %v", len(all), all.Totals(), result)
	}
	for _, region := range all.Operation("parallel") {
		if region.Attributes.Int(spans.KeyLine) != 9 || region.Attributes.Int(spans.KeyThreads) != 2 || !region.Attributes.Has(spans.KeyWaitDuration) {
			t.Fatal(region.Attributes)
		}
	}
}

func TestRegionInWhichTheProgramDiesFails(t *testing.T) {
	t.Parallel()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	command(t, withoutOffload(t, "testdata/many.c"), "3", "die").To(collector).Run()
	regions := collector.Spans().Operation("parallel")
	if last := regions.With(spans.KeyIncomplete, true).Only(t); len(regions) != 4 || !last.Failed {
		t.Error(regions)
	}
}

func TestMPICallsOfEveryThreadAreChildren(t *testing.T) {
	t.Parallel()
	all, _ := trace(t, testkit.MPICH4.Run(t, 1, testkit.MPICH4.CompileOffload(t, "testdata/hybrid.c")))
	regions := all.Operation("parallel")
	if len(regions) != 2 || len(all.Named("MPI_Barrier")) != 4 {
		t.Fatal(all)
	}
	for _, region := range regions {
		if children := all.Children(region); len(children.Named("MPI_Barrier")) != 2 {
			t.Errorf("a region has %v", children)
		}
	}
}

func TestOnlyShortRegionsHaveAnEstimatedWait(t *testing.T) {
	t.Parallel()
	const exact = 10_000
	all, result := trace(t, command(t, withoutOffload(t, "testdata/short.c")).Env("OMPTEL_SPAN_RATE=unlimited"))
	regions := all.Operation("parallel")
	if estimated := len(regions.With(spans.KeyWaitEstimated, true)); estimated == 0 || estimated > len(regions)-exact {
		t.Errorf("%d of %d regions have an estimate", estimated, len(regions))
	}
	waited, err := strconv.ParseFloat(strings.TrimSpace(result.Stdout), 64)
	testkit.Must(t, err)
	long := regions.With(spans.KeyThreads, 2).Only(t).Attributes
	if long.Has(spans.KeyWaitEstimated) || float64(long.Int(spans.KeyWaitDuration)) < waited/2 {
		t.Errorf("the program waited %.0f ns in the long region, which has %v", waited, long)
	}
}

func TestStepsAtAParallelRegionGoOnDuringAPause(t *testing.T) {
	t.Parallel()
	all, _ := trace(t, command(t, withoutOffload(t, "testdata/many.c"), "5").Env("OMPTEL_STEP=many.c:9", "OMPTEL_START=paused"))
	if len(all.Role(spans.RoleStep)) != 5 || len(all.Operation("parallel")) != 0 {
		t.Error(all)
	}
}
