package bursts_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

type reportedSteps struct {
	Source string
	Site   struct{ Line int }
	Count  int
	Slow   []struct{ Step int }
}

func (s reportedSteps) isSlow(number int) bool {
	return slices.ContainsFunc(s.Slow, func(slow struct{ Step int }) bool { return slow.Step == number })
}

func reportOn(t *testing.T, path string, flags ...string) string {
	t.Helper()
	return testkit.Command(t, testkit.Omptel(t), append([]string{"report", path}, flags...)...).MustRun().Stdout
}

func stepsIn(t *testing.T, path string) reportedSteps {
	t.Helper()
	var report struct {
		Runs []struct{ Steps reportedSteps }
	}
	testkit.Must(t, json.Unmarshal([]byte(reportOn(t, path, "--format", "json")), &report))
	return report.Runs[0].Steps
}

// stepLine returns the number of the line that a comment marks.
func stepLine(t *testing.T, source string) int {
	t.Helper()
	text, err := os.ReadFile(source)
	testkit.Must(t, err)
	return 1 + slices.IndexFunc(strings.Split(string(text), "\n"), func(line string) bool { return strings.HasSuffix(line, " STEP") })
}

func TestEveryRankFindsTheStepsOfEachShapeOfLoop(t *testing.T) {
	t.Parallel()
	const source = "testdata/shapes.c"
	for _, shape := range []string{"sweeps", "solver", "output", "start-up", "different", "phases", "wrapper", "inner", "irregular"} {
		t.Run(shape, func(t *testing.T) {
			t.Parallel()
			mpi := testkit.OpenMPI4
			dir := mpi.Run(t, 3, mpi.Compile(t, source, testkit.Naps(t)), shape).Env("OMPTEL_FILE=%r.jsonl").MustRun().Dir
			for rank := range 3 {
				steps := stepsIn(t, filepath.Join(dir, fmt.Sprint(rank, ".jsonl")))
				expect.Equal(t, "source, line, count, and whether step 90 is slow",
					[]any{steps.Source, steps.Site.Line, steps.Count, steps.isSlow(90)}, []any{"found", stepLine(t, source), 120, true})
			}
		})
	}
}

func TestRanksThatNeverAllMeetHaveNoSteps(t *testing.T) {
	t.Parallel()
	mpi := testkit.OpenMPI4
	dir := mpi.Run(t, 3, mpi.Compile(t, "testdata/shapes.c", testkit.Naps(t)), "halves").Env("OMPTEL_FILE=%r.jsonl").MustRun().Dir
	expect.Equal(t, "steps", stepsIn(t, dir), reportedSteps{})
}

func TestCallsThatOnlyLookLikeStepsGiveNone(t *testing.T) {
	t.Parallel()
	for shape, callers := range map[string]string{"recursion": "on", "output": "on", "stages": "off"} {
		t.Run(shape, func(t *testing.T) {
			t.Parallel()
			mpi := testkit.OpenMPI4
			dir := mpi.Run(t, 2, mpi.Compile(t, "testdata/unclear.c", "-O0"), shape).Env("OMPTEL_FILE=%r.jsonl", "OMPTEL_CALLERS="+callers).MustRun().Dir
			expect.Equal(t, "steps", stepsIn(t, dir), reportedSteps{})
		})
	}
}

func TestTheStepsOfAFortranProgramAreFound(t *testing.T) {
	t.Parallel()
	const source = "testdata/solver.f90"
	mpi := testkit.OpenMPI4
	dir := mpi.Run(t, 2, mpi.Compile(t, source)).Env("OMPTEL_FILE=%r.jsonl").MustRun().Dir
	steps := stepsIn(t, dir)
	expect.Equal(t, "line and count", []int{steps.Site.Line, steps.Count}, []int{stepLine(t, source), 40})
	expect.Contains(t, strings.Join(strings.Fields(reportOn(t, dir)), " "), "each begins at solver.f90:9", "--step FILE:LINE")
}

// runAlone returns the spans, the report's steps and what the program printed.
func runAlone(t *testing.T, env string, args ...string) (testkit.Spans, reportedSteps, string) {
	t.Helper()
	t.Parallel()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	result := testkit.Command(t, compileWithHeader(t, "testdata/alone.c"), args...).Traced().To(collector).Env("OMPTEL_FILE=t.jsonl", env).MustRun()
	all := collector.Spans()
	testkit.CheckRules(t, all, testkit.Rules{})
	return all, stepsIn(t, result.Dir), result.Stdout
}

func TestAShortRunHasStepsButStaysOneTrace(t *testing.T) {
	all, steps, _ := runAlone(t, "OMPTEL_STEP=", "50", "200")
	expect.Equal(t, "line and count", []int{steps.Site.Line, steps.Count}, []int{stepLine(t, "testdata/alone.c"), 50})
	expect.Equal(t, "traces and step spans", []int{len(all.Traces()), len(all.Role("step"))}, []int{1, 0})
}

func TestStepsGetTracesOnceTheFirstIsFull(t *testing.T) {
	all, steps, _ := runAlone(t, "OMPTEL_STEP=auto", "4000", "200")
	expect.Equal(t, "steps", steps.Count, 4000)
	last := all.Role("step").With("omptel.step", 3999).Only(t)
	trace := all.Traces()[last.Trace]
	expect.Equal(t, "children of the step and of its span", []int{len(withoutHostCode(trace.Children(last))), len(trace.Children(trace.Named("sweep").Only(t)))}, []int{2, 1})
	expect.Equal(t, "the process's attribute", all.Role("process").Only(t).Attributes.Int("result"), 4000)
	expect.Equal(t, "kernels", all.Totals()["submit"].Count, 4000)
}

func TestStepsOfAFewMicrosecondsAreCountedButGetNoTraces(t *testing.T) {
	all, steps, _ := runAlone(t, "OMPTEL_STEP=auto", "100000", "0")
	expect.Equal(t, "steps and step spans", []int{steps.Count, len(all.Role("step"))}, []int{100_000, 0})
}

func TestRegionsThatRunOnHelperThreadsCountWhereTheyAreAskedFor(t *testing.T) {
	t.Parallel()
	const source = "testdata/deferred.c"
	steps := stepsIn(t, testkit.Command(t, testkit.Compile(t, source)).Traced().Env("OMPTEL_FILE=t.jsonl").MustRun().Dir)
	expect.Equal(t, "line and count", []int{steps.Site.Line, steps.Count}, []int{stepLine(t, source), 60})
}

func TestOffFindsNoSteps(t *testing.T) {
	_, steps, _ := runAlone(t, "OMPTEL_STEP=off", "50", "200")
	expect.Equal(t, "steps", steps, reportedSteps{})
}

func TestTheProgramsOwnStepsPrevailHoweverLate(t *testing.T) {
	all, steps, _ := runAlone(t, "OMPTEL_STEP=auto", "3000", "200", "step")
	expect.Equal(t, "source and count", []any{steps.Source, steps.Count}, []any{"api", 10})
	ninth := all.Role("step").With("omptel.step", 9).Only(t)
	expect.Equal(t, "children", len(withoutHostCode(all.Children(ninth))), 2)
}

func TestEveryContextThatTheProgramIsGivenIsASpan(t *testing.T) {
	t.Parallel()
	for call, want := range map[string][]int{"context": {2000, 200, 0}, "late-context": {2000, 10, 1}} {
		t.Run(call, func(t *testing.T) {
			all, steps, contexts := runAlone(t, "OMPTEL_STEP=auto", "2000", "200", call)
			expect.Equal(t, "steps, contexts and stand-ins", []int{steps.Count, strings.Count(contexts, "\n"), len(all.Role("stand_in"))}, want)
			for context := range strings.Lines(contexts) {
				if _, found := all.Find(context[3:35], context[36:52]); !found {
					t.Fatalf("the program was given %s, which is no span", context)
				}
			}
		})
	}
}

func TestWavesSlowStepIsFoundWithNoSetting(t *testing.T) {
	all := runWave(t)
	slow := all.Role("contents").Named(fmt.Sprint("slow step ", hardStep)).Filter(func(s testkit.Span) bool { return rankOf(s) == 2 }).Only(t)
	trace := all.Traces()[slow.Links[0].Trace]
	expect.Equal(t, "ranks, thinned spans and links in the slow step",
		[]int{len(trace.Role("step").With("omptel.step", hardStep)), len(trace.With("omptel.thinned", true)), checkLinks(t, trace)}, []int{ranks, 0, ranks})
	expect.Equal(t, "ranks with the last step", len(all.Role("step").With("omptel.step", steps)), ranks)
}
