// Package hostcode tests the samples of host code, and its spans. It is not a public API.
package hostcode

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/omptel/omptel/sampling"
	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

type function struct {
	Function, File string
	Line, Samples  int
	Seconds        float64
	Estimated      bool
}

// answers is a run of `omptel report --format json`.
type answers struct {
	Functions []function `json:"host_functions"`
	Host      []struct {
		Kind      string
		After     struct{ Line int }
		Before    struct{ Line int }
		Functions []function
	}
	Operations map[string]struct {
		Count   int
		Seconds float64
	}
	Folded int `json:"folded_spans"`
	Notes  []string
}

func named(functions []function, name string) function {
	for _, f := range functions {
		if f.Function == name {
			return f
		}
	}
	return function{}
}

func reportOn(t *testing.T, folder string) (run answers, text string) {
	t.Helper()
	var parsed struct{ Runs []answers }
	testkit.Must(t, json.Unmarshal([]byte(testkit.Command(t, testkit.Omptel(t), "report", "--format", "json", folder).MustRun().Stdout), &parsed))
	if len(parsed.Runs) != 1 {
		t.Fatalf("got %d runs", len(parsed.Runs))
	}
	return parsed.Runs[0], strings.Join(strings.Fields(testkit.Command(t, testkit.Omptel(t), "report", "--top", "0", folder).MustRun().Stdout), " ")
}

// trace requires that omptel says nothing of sampling on stderr.
func trace(t *testing.T, cmd *testkit.Cmd) (answers, string) {
	t.Helper()
	folder := t.TempDir()
	if result := cmd.Traced().Env("OMPTEL_FILE=" + folder + "/t.jsonl").MustRun(); strings.Contains(result.Stderr, "sampl") || strings.Contains(result.Stderr, "perf") {
		t.Errorf("stderr has %q", result.Stderr)
	}
	return reportOn(t, folder)
}

// marked returns the line of a source that ends with this comment.
func marked(t *testing.T, source, comment string) int {
	t.Helper()
	content, err := os.ReadFile(source)
	testkit.Must(t, err)
	before, _, found := strings.Cut(string(content), "// "+comment+"\n")
	if !found {
		t.Fatalf("%s has no line %s", source, comment)
	}
	return strings.Count(before, "\n") + 1
}

func needSampling(t *testing.T) {
	t.Helper()
	if obstacle := sampling.Check(); obstacle != nil {
		testkit.Missing(t, "host code cannot be sampled, because %s", obstacle.Reason)
	}
}

func TestTheHottestHostFunctionComesFirst(t *testing.T) {
	t.Parallel()
	needSampling(t)
	const source = "testdata/burn.c"
	run, text := trace(t, testkit.Command(t, testkit.Compile(t, source, "-O2")))
	if len(run.Functions) == 0 {
		t.Fatalf("no host function in %s", text)
	}
	first := run.Functions[0]
	if first.Function != "relax" || math.Abs(first.Seconds-2) > 0.4 || first.Line != marked(t, source, "RELAX") || !first.Estimated {
		t.Errorf("the first function is %+v", first)
	}
	if f := named(run.Functions, "write_output"); f.Samples == 0 || f.Seconds > 0.72 { // a new thread is found a little late
		t.Errorf("the thread's function is %+v", f)
	}
	expect.Equal(t, "whether the kernel took its time", run.Operations["target"].Seconds >= 0.2, true)
	expect.Equal(t, "the kernel's function", named(run.Functions, "in_kernel"), function{})
	var inGap, inRegion function
	for _, part := range run.Host {
		if part.Kind == "gap" && part.After.Line == marked(t, source, "FIRST") {
			inGap = named(part.Functions, "relax")
		} else if part.Kind == "parallel" {
			inRegion = named(part.Functions, "assemble")
		}
	}
	if inGap.Samples != first.Samples || math.Abs(inRegion.Seconds-0.3) > 0.1 {
		t.Errorf("the gap has %+v, and the parallel region %+v", inGap, inRegion)
	}
	for _, want := range []string{"Functions of host code (estimated)", fmt.Sprint("burn.c:", first.Line), " s of CPU time in relax"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %s", want, text)
		}
	}
}

func TestSamplesKeepTheirPlaceInPassesThatAreAddedUp(t *testing.T) {
	t.Parallel()
	needSampling(t)
	const source = "testdata/loop.c"
	run, _ := trace(t, testkit.Command(t, testkit.Compile(t, source, "-O2")).Env("OMPTEL_SPAN_RATE=10"))
	prepare, check := named(run.Functions, "prepare"), named(run.Functions, "check")
	if run.Folded == 0 || prepare.Samples < 5 || check.Samples < 5 || named(run.Functions, "in_kernel").Samples > 1 {
		t.Fatalf("%d folded spans, and these functions: %+v", run.Folded, run.Functions)
	}
	if kernels := run.Operations["target"].Seconds; kernels < prepare.Seconds/2 {
		t.Fatalf("the kernels took only %g s", kernels)
	}
	solve := marked(t, source, "SOLVE")
	for _, part := range run.Host {
		if part.Kind == "gap" && part.Before.Line == solve && named(part.Functions, "prepare").Samples < prepare.Samples-1 ||
			part.Kind == "gap" && part.After.Line == solve && named(part.Functions, "check").Samples < check.Samples-1 {
			t.Errorf("of %+v, a gap has only %+v", run.Functions, part)
		}
	}
}

func TestAllElseWorksWhereSamplingIsForbidden(t *testing.T) {
	t.Parallel()
	forbid, program := testkit.Build{Compiler: testkit.Clang(t), Source: "testdata/forbid.c"}.Compile(t), testkit.Compile(t, "testdata/brief.c")
	for _, how := range []string{"refuse", "kill", "kill-thread", "trap"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			needSampling(t) // or the kernel would have a reason of its own
			const reason = "because a seccomp filter forbids perf_event_open"
			run, text := trace(t, testkit.Command(t, forbid, how, program))
			if run.Operations["target"].Count != 2 || len(run.Functions) > 0 || !strings.Contains(text, "The program has no samples of host code, "+reason) {
				t.Errorf("got %+v and %s", run, text)
			}
			doctor := testkit.Command(t, forbid, how, testkit.Omptel(t), "doctor").To(testkit.StartReceiver(t, testkit.ReceiverOptions{})).MustRun()
			if !strings.Contains(doctor.Stdout, "host code cannot be sampled, "+reason) || !strings.Contains(doctor.Stdout, "fix: allow perf_event_open") {
				t.Errorf("the doctor says %s", doctor.Stdout)
			}
		})
	}
}

func TestSamplingCanBeSwitchedOff(t *testing.T) {
	t.Parallel()
	run, text := trace(t, testkit.Command(t, testkit.Compile(t, "testdata/brief.c")).Env("OMPTEL_SAMPLING=off"))
	if run.Functions == nil || len(run.Functions) > 0 || strings.Contains(text, "samples") {
		t.Errorf("got %+v and %s", run.Functions, text)
	}
}

// Whether the thread rested from sampling depends on the machine's load. Package sampling tests that rule.
func TestAThreadIsSampledOnceItStopsLeavingItsCore(t *testing.T) {
	t.Parallel()
	needSampling(t)
	run, text := trace(t, testkit.Command(t, testkit.Compile(t, "testdata/restless.c")))
	if compute := named(run.Functions, "compute"); compute.Seconds < 0.3 {
		t.Errorf("got %+v and %s", compute, text)
	}
}
