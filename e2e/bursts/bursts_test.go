// Package bursts_test checks what a long MPI run keeps of itself at the default rate.
package bursts_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

const ranks, steps, hardStep = 4, 4000, 3001

func rankOf(s testkit.Span) int64 { return s.Resource.Int("mpi.rank") }

// withoutHostCode leaves out the spans that a busy machine adds.
func withoutHostCode(all testkit.Spans) testkit.Spans {
	return all.Filter(func(s testkit.Span) bool { return s.Operation() != "host" })
}

// runWave checks the totals, the rate and the closing line, and returns the spans.
func runWave(t *testing.T, env ...string) testkit.Spans {
	t.Helper()
	t.Parallel()
	mpi, collector := testkit.OpenMPI4, testkit.StartReceiver(t, testkit.ReceiverOptions{})
	result := mpi.Run(t, ranks, mpi.CompileOffload(t, "../../examples/wave/wave.c", testkit.Naps(t))).To(collector).Env(env...).MustRun()
	all := collector.Spans()
	testkit.CheckRules(t, all, testkit.Rules{})

	totals := all.Totals()
	expect.Equal(t, "kernels", totals["submit"].Count, steps*(ranks+6))
	expect.Equal(t, "copies back", totals["transfer_from_device"], testkit.Total{Count: ranks * (steps + 1), Bytes: ranks * (steps + 257) * 8})
	for _, process := range all.Role("process") {
		own := all.Filter(func(s testkit.Span) bool { return rankOf(s) == rankOf(process) })
		if most := 11_500 + int(process.Duration()/(time.Second/250)); len(own) > most {
			t.Errorf("rank %d sent %d spans in %v", rankOf(process), len(own), process.Duration())
		}
	}

	contents := all.Role("contents")
	closing := fmt.Sprintf("run %s was sent as several traces; its table of contents is the trace %s", all[0].Resource.Text("omptel.run.id"), contents[0].Trace)
	if len(contents.Traces()) != 1 || len(contents.Filter(func(s testkit.Span) bool { return s.Parent == "" })) != ranks ||
		strings.Count(result.Stderr, closing) != 1 {
		t.Errorf("want one table of contents for all ranks, and one line %q; got %v\n%v", closing, contents, result)
	}
	return all
}

// checkLinks returns how many of the trace's links lead to messages.
func checkLinks(t *testing.T, trace testkit.Spans) (links int) {
	t.Helper()
	for _, call := range trace.Named("MPI_Sendrecv") {
		for _, link := range call.Links {
			if _, found := trace.Find(link.Trace, link.ID); !found {
				t.Errorf("a link leads nowhere: %+v", call)
			}
			links++
		}
	}
	return links
}

func TestStepsOfAnUnchangedProgramAreWholeOnAllRanks(t *testing.T) {
	all := runWave(t, "OMPTEL_STEP=wave/wave.c:38")
	traces, ran := all.Traces(), int64(0)
	var whole []int64
	for _, step := range all.Role("step") {
		ran += max(step.Attributes.Int("omptel.folded.count"), 1)
		number, trace := step.Attributes.Int("omptel.step"), traces[step.Trace]
		if number == 0 || number == steps || step.Attributes.Has("omptel.thinned") {
			continue
		}
		children := 5
		if rankOf(step) == 0 {
			children += 6
		}
		expect.Equal(t, step.Name+": children", len(withoutHostCode(trace.Children(step))), children)
		// The rule is what keeps the round numbers; the busiest rank has other reasons for the rest.
		if rankOf(step) == 0 && (number%128 == 0 || number >= hardStep-1 && number <= hardStep+1) {
			whole = append(whole, number)
			expect.Equal(t, step.Name+": ranks, thinned spans, links",
				[]int{len(trace.Role("step")), len(trace.With("omptel.thinned", true)), checkLinks(t, trace)}, []int{ranks, 0, ranks})
		}
	}
	expect.Equal(t, "steps", ran, ranks*steps)
	if len(whole) < steps/128 || !slices.Contains(whole, hardStep-1) || !slices.Contains(whole, hardStep) || !slices.Contains(whole, hardStep+1) {
		t.Errorf("the busiest rank kept %v", whole)
	}
	slow := all.Role("contents").Named(fmt.Sprint("slow step ", hardStep)).Filter(func(s testkit.Span) bool { return rankOf(s) == 2 }).Only(t)
	link := all.Children(slow).Only(t).Links[0]
	kernel, _ := all.Find(link.Trace, link.ID)
	expect.Equal(t, "where the contents lead", kernel.Name, "target wave.c:14")
}

func TestAProgramWithoutStepsHasWindowsOnAllRanks(t *testing.T) {
	all := runWave(t, "OMPTEL_STEP=off")
	// A rank joins the windows once it has sent its first spans.
	var joined int64
	for rank := range int64(ranks) {
		own := all.Role("window").Filter(func(s testkit.Span) bool { return rankOf(s) == rank })
		if len(own) == 0 {
			t.Fatalf("rank %d has no window", rank)
		}
		joined = max(joined, slices.MinFunc(own, func(a, b testkit.Span) int { return int(a.Start - b.Start) }).Start)
	}
	traces, links := all.Traces(), 0
	for _, window := range all.Role("window") {
		trace := traces[window.Trace]
		passes := make([]int, ranks)
		for _, call := range trace.Named("MPI_Allreduce") {
			passes[rankOf(call)]++
		}
		full := slices.ContainsFunc(trace, func(s testkit.Span) bool { return s.Attributes.Has("omptel.trace.continued") })
		if rankOf(window) != 0 || window.Start <= joined || window.Attributes.Has("omptel.thinned") || full || passes[0] < 2 {
			continue
		}
		if slices.Max(passes)-slices.Min(passes) > 2 || len(trace.With("omptel.thinned", true)) > 0 {
			t.Errorf("a window has these passes on the ranks: %v", passes)
		}
		links += checkLinks(t, trace)
	}
	if links == 0 {
		t.Errorf("no message has a link in %v", all.Role("window"))
	}
}

func TestALineThatNeverRunsGetsLikelyOnes(t *testing.T) {
	program := testkit.Compile(t, "testdata/phases.c")
	result := testkit.Command(t, program).Traced().Env("OMPTEL_FILE=t.jsonl", "OMPTEL_STEP=phases.c:12").MustRun()
	expect.Equal(t, "notices", result.Notices(), []string{
		"omptel: no region or MPI call ran at phases.c:12, so there are no steps; regions or calls did run at phases.c:11 (3 times), phases.c:14 (3 times)",
	})
}

func TestALineBeginsOneStepAPassWhateverTheProgramSays(t *testing.T) {
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	result := testkit.Command(t, testkit.Compile(t, "testdata/phases.c")).Traced().To(collector).Env("OMPTEL_STEP= phases.c:11 ").MustRun()
	all := collector.Spans()
	testkit.CheckRules(t, all, testkit.Rules{})
	expect.Equal(t, "steps", len(all.Role("step")), 3)
	for _, step := range all.Role("step") {
		solve := all.Children(step).Named("solve").Only(t)
		expect.Equal(t, step.Name, []int{len(all.Children(step)), len(all.Children(solve).Operation("target"))}, []int{3, 1})
	}
	for context := range strings.Lines(result.Stdout) {
		if _, found := all.Find(context[3:35], context[36:52]); !found {
			t.Errorf("the program was given %s, which is no span", context)
		}
	}
}
