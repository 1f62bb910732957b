package report_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/compare"
	"github.com/omptel/omptel/report/view"
	"github.com/omptel/omptel/testkit/expect"
)

func comparisonOf(t *testing.T, before, after []*trace) (*compare.Comparison, string) {
	t.Helper()
	c := compare.Runs(&reportOf(t, before...).Runs[0], &reportOf(t, after...).Runs[0])
	return c, comparisonText(t, c)
}

func comparisonText(t *testing.T, c *compare.Comparison) string {
	t.Helper()
	var text strings.Builder
	must(t, view.ComparisonText(&text, c, 10))
	return strings.Join(strings.Fields(text.String()), " ")
}

type kernelAt struct {
	file, function  string
	line, calls, ms int
}

func programOf(kernels []kernelAt) []*trace {
	tr := single()
	for _, k := range kernels {
		for range k.calls {
			tr.operation("submit", time.Duration(k.ms)*ms, attributes{"code.file.path": k.file, "code.function.name": k.function, "code.line.number": k.line})
		}
	}
	return []*trace{tr.end()}
}

func TestSitesAreMatchedAcrossAnEdit(t *testing.T) {
	before := []kernelAt{{"a.c", "f", 10, 5, 1}, {"a.c", "f", 20, 5, 2}, {"a.c", "f", 25, 5, 3}, {"a.c", "g", 40, 2, 1}}
	for edit, c := range map[string]struct {
		after []kernelAt
		want  []string
	}{
		"a slower kernel moves to the next one's line": {
			[]kernelAt{{"a.c", "f", 20, 5, 2}, {"a.c", "f", 30, 5, 2}, {"a.c", "f", 35, 5, 3}, {"a.c", "g", 50, 2, 1}}, []string{"20: 5ms to 10ms"},
		},
		"a new kernel takes an old one's line": {
			[]kernelAt{{"a.c", "f", 10, 5, 4}, {"a.c", "f", 13, 5, 1}, {"a.c", "f", 23, 5, 2}, {"a.c", "f", 28, 5, 3}, {"a.c", "g", 43, 2, 1}}, []string{"10: 0s to 20ms"},
		},
		"a kernel goes": {
			[]kernelAt{{"a.c", "f", 10, 5, 1}, {"a.c", "f", 20, 5, 3}, {"a.c", "g", 35, 2, 1}}, []string{"20: 10ms to 0s"},
		},
		"functions change their order, and the file its name": {
			[]kernelAt{{"/b.c", "g", 10, 2, 9}, {"/b.c", "f", 20, 5, 1}, {"/b.c", "f", 30, 5, 2}, {"/b.c", "f", 35, 5, 3}}, []string{"10: 2ms to 18ms"},
		},
		"a function is renamed": {append(before[:3:3], kernelAt{"a.c", "h", 44, 2, 2}), []string{"44: 2ms to 4ms"}},
		"another replaces it":   {append(before[:3:3], kernelAt{"a.c", "h", 44, 7, 1}), []string{"44: 0s to 7ms", "40: 2ms to 0s"}},
	} {
		comparison, _ := comparisonOf(t, programOf(before), programOf(c.after))
		var changed []string
		for _, l := range comparison.Lines {
			if l.Change != 0 {
				changed = append(changed, fmt.Sprintf("%d: %v to %v", l.Line, time.Duration(l.Before), time.Duration(l.After)))
			}
		}
		expect.Equal(t, edit, changed, c.want)
	}
}

// steppedRun starts up for 100 ms. Its steps are a kernel, and 1 ms of MPI or, every second time, 3 ms.
func steppedRun(ranks int64, steps int, kernel time.Duration) (traces []*trace) {
	for rank := range ranks {
		tr := newTrace("run", rank)
		tr.mpi("MPI_Init", 100*ms, line(1))
		for step := range steps {
			start := tr.now
			tr.launch(7, kernel)
			tr.mpi("MPI_Allreduce", time.Duration(1+step%2*2)*ms, line(8))
			tr.at("step", start, tr.now, attributes{"omptel.role": "step", "omptel.step": step + 1})
		}
		traces = append(traces, tr.end())
	}
	return traces
}

func TestRunsOfOtherSizesAreComparedFairly(t *testing.T) {
	base := func() []*trace { return steppedRun(2, 20, 18*ms) }
	c, text := comparisonOf(t, base(), steppedRun(2, 60, 23*ms))
	expect.Equal(t, "with more steps", []report.Duration{c.Change, c.Lines[0].Change, c.Lines[1].Change, c.Activities[1].Change},
		[]report.Duration{report.Duration(300 * ms), report.Duration(300 * ms), 0, 0})
	expect.Contains(t, text, "the number of steps also went from 20 to 60", "would have taken 1.30 s", "slower by 300 ms", "lost 300 ms in the submit at app.c:7")

	c, text = comparisonOf(t, base(), steppedRun(8, 20, 5500*µs))
	expect.Equal(t, "with more ranks", []float64{c.SpeedUp, c.Efficiency, c.Lines[0].After.Seconds()}, []float64{2, 0.5, 0.11})
	expect.Contains(t, text, "parallel efficiency of 50.0%", "MPI_Init at app.c:1 (main) scales worst")

	c, text = comparisonOf(t, base(), steppedRun(2, 20, 19*ms))
	expect.Equal(t, "within the spread, which is all periodic", c.Noise, false)
	expect.Contains(t, text, "slower by 20.0 ms")
}

// loopOf has a kernel in each step, and then some output, which the last step holds.
func loopOf(steps int, kernel func(step int) time.Duration, output time.Duration) []*trace {
	tr := profiled(single())
	for step := range steps {
		tr.step()
		tr.kernel(7, kernel(step))
	}
	tr.now += output
	return []*trace{tr.finish()}
}

func TestWhatRunsOnceIsNotScaledWithTheSteps(t *testing.T) {
	for name, once := range map[string]struct{ warmUp, output time.Duration }{"warm-up": {500 * ms, 0}, "output": {0, 500 * ms}} {
		run := func(steps int, kernel time.Duration) []*trace {
			return loopOf(steps, func(step int) time.Duration { return kernel + once.warmUp*time.Duration(max(0, 1-step)) }, once.output)
		}
		for _, steps := range [][2]int{{10, 40}, {40, 10}, {2, 40}, {200, 1000}} {
			c, _ := comparisonOf(t, run(steps[0], 10*ms), run(steps[1], 20*ms))
			want := (time.Duration(steps[1]) * 10 * ms).Seconds()
			if got := []float64{c.Change.Seconds(), c.Lines[0].Change.Seconds()}; math.Abs(got[0]-want)+math.Abs(got[1]-want) > 1e-6 {
				t.Errorf("%s, %v steps: the run and its kernel changed by %v, want %v", name, steps, got, want)
			}
		}
	}
}

func TestOnlyWhatIsRandomInStepsIsNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		extra func(step int) time.Duration
		noise bool
	}{
		"every other step": {func(step int) time.Duration { return time.Duration(step%2) * 30 * ms }, false},
		"two in five":      {func(step int) time.Duration { return time.Duration(step%5/3) * 30 * ms }, false},
		"a trend":          {func(step int) time.Duration { return time.Duration(step) * 400 * µs }, false},
		"random":           {func(int) time.Duration { return time.Duration(random.Int64N(int64(40 * ms))) }, true},
	} {
		for _, steps := range []int{21, 200} {
			run := func(kernel time.Duration) []*trace {
				return loopOf(steps, func(step int) time.Duration { return kernel + c.extra(step) }, 0)
			}
			comparison, text := comparisonOf(t, run(100*ms), run(104*ms))
			expect.Equal(t, fmt.Sprint(name, steps), []bool{comparison.Noise, strings.Contains(text, "may be noise: ")}, []bool{c.noise, c.noise})
		}
	}
}

func TestFindingsThatCameOrWent(t *testing.T) {
	run := func(shift int, other string) []*trace {
		tr := single()
		tr.mapLoop(30, 7+shift, "stays", 2000)
		tr.mapLoop(30, 9+shift, other, 2000)
		return []*trace{tr.end()}
	}
	c, text := comparisonOf(t, run(0, "mended"), run(2, "spoilt"))
	expect.Equal(t, "findings", []int{len(c.Findings.New), len(c.Findings.Gone)}, []int{1, 1})
	expect.Contains(t, text, "New findings 1. repeated mapping of spoilt at /src/app.c:11", "gone 1. repeated mapping of mended at /src/app.c:9")
}

func TestAParallelRegionIsALineOfItsFunction(t *testing.T) {
	run := func(steps int, length time.Duration) []*trace {
		tr := profiled(single())
		tr.now = ms
		for range steps {
			tr.step()
			tr.kernel(7, ms)
			tr.parallel(9, length)
		}
		return []*trace{tr.finish()}
	}
	c, text := comparisonOf(t, run(10, 2*ms), run(20, 7*ms))
	lost := report.Duration(100 * ms)
	expect.Equal(t, "the change", []any{c.Lines[0].Line, c.Lines[0].Change, c.Functions[0].Change, c.Activities[0].Name, c.Activities[0].Change},
		[]any{int64(9), lost, lost, compare.ParallelActivity, lost})
	expect.Contains(t, text, "It lost 100 ms in the parallel region at app.c:9 (main). The changes")
}

func TestStartUpIsTheSameBeforeAnotherKernel(t *testing.T) {
	run := func(lines ...int) []*trace {
		tr := profiled(single())
		tr.now = 50 * ms
		for _, at := range lines {
			tr.kernel(at, time.Duration(at)*ms)
		}
		return []*trace{tr.finish()}
	}
	c, _ := comparisonOf(t, run(20), run(10, 20))
	expect.Equal(t, "parts, and the change", []any{len(c.Host), c.Host[0].Change}, []any{1, report.Duration(0)})
}

func TestMissingRanksAreNoChangeOfScale(t *testing.T) {
	ranks := steppedRun(3, 5, ms)
	for _, tr := range ranks {
		tr.with(attributes{"mpi.size": 3})
	}
	c, text := comparisonOf(t, ranks, ranks[:1])
	expect.Equal(t, "efficiency, a line's change, and a word on scaling", []any{c.Efficiency, c.Lines[0].Change, strings.Contains(text, "efficiency")},
		[]any{1.0, report.Duration(0), false})
}

func TestAStallIsNotScaledWithTheStepsButRegularOutputIs(t *testing.T) {
	for name, extra := range map[string]func(step int) bool{
		"one stall":                func(step int) bool { return step == 7 },
		"a stall of three steps":   func(step int) bool { return step >= 7 && step <= 9 },
		"output in every 4th step": func(step int) bool { return step%4 == 2 },
	} {
		run := func(steps int) []*trace {
			return loopOf(steps, func(step int) time.Duration {
				if extra(step) {
					return 510 * ms
				}
				return 10 * ms
			}, 0)
		}
		c, _ := comparisonOf(t, run(22), run(62))
		expect.Equal(t, name, c.Change, 0)
		// A line is scaled by its calls, which is less exact. Scaling one stall would put it off by 0.9 s.
		if line := c.Lines[0].Change.Seconds(); math.Abs(line) > 0.5 {
			t.Errorf("%s: the kernel changed by %v s", name, line)
		}
	}
}

func TestAComparisonNamesThePartThatChanged(t *testing.T) {
	run := func(variable string, bytes int, copying, kernel time.Duration) []*trace {
		tr := single()
		tr.region("target", 7, func() {
			tr.operation("transfer_to_device", copying, line(7), attributes{"omp.variable": variable, "omp.bytes": bytes})
			tr.launch(7, kernel)
		})
		return []*trace{tr.end()}
	}
	c, text := comparisonOf(t, run("rows[i][0:n]", 57e6, 30*ms, 10*ms), run("rows[i][first[i]:m]", 19e6, 10*ms, 15*ms))
	expect.Contains(t, text, "It saved 20.0 ms in the copies for the kernel at app.c:7 (main). It lost 5.00 ms in the kernel at app.c:7",
		"Totals Measure Before After Change Bytes copied 57.0 MB 19.0 MB -66.7% Kernel launches 1 1 none")
	expect.Equal(t, "a variable whose bounds changed", []any{len(c.Variables), c.Variables[0].Name, c.Variables[0].Bytes},
		[]any{1, "rows[i]", compare.Pair[int64]{Before: 57e6, After: 19e6}})
}
