// Package application_test runs programs that call omptel.h.
package application_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

const (
	outsideTrace, outsideSpan = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	outside                   = "00-" + outsideTrace + "-" + outsideSpan + "-01"
)

type run struct {
	testkit.Spans
	result testkit.Result
	// printed has the trace id, span id and flags of each traceparent.
	printed [][]string
}

func trace(t *testing.T, rules testkit.Rules, env []string, args ...string) run {
	t.Helper()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	r := run{result: testkit.Command(t, testkit.Compile(t, "testdata/spans.c"), args...).Traced().To(collector).Env(env...).MustRun()}
	r.Spans, rules.OutsideParents = collector.Spans(), []string{outsideSpan}
	testkit.CheckRules(t, r.Spans, rules)
	for line := range strings.Lines(r.result.Stdout) {
		fields := strings.Split(strings.TrimSpace(line), "-")
		if len(fields) != 4 || fields[0] != "1 00" {
			t.Fatalf("omptel_get_traceparent gave %q", line)
		}
		r.printed = append(r.printed, fields[1:])
	}
	return r
}

// spanOf requires that a span whose id the program was given has arrived.
func (r run) spanOf(t *testing.T, traceparent int) testkit.Span {
	t.Helper()
	span, found := r.Find(r.printed[traceparent][0], r.printed[traceparent][1])
	if !found || r.printed[traceparent][2] != "01" {
		t.Fatalf("traceparent %d, %v, names no span that arrived", traceparent, r.printed[traceparent])
	}
	return span
}

func TestSpansNestPerThreadAndCarryAttributes(t *testing.T) {
	t.Parallel()
	r := trace(t, testkit.Rules{}, nil, "nesting")
	process, solve, sweep := r.Role("process").Only(t), r.Named("solve").Only(t), r.Named("sweep").Only(t)
	if solve.Parent != process.ID || sweep.Parent != solve.ID || r.spanOf(t, 0).ID != process.ID || r.spanOf(t, 1).ID != sweep.ID {
		t.Error(r.Spans)
	}
	r.Children(sweep).Operation("target").Only(t)
	r.Children(process).Operation("target").Only(t) // the other thread's
	if a := solve.Attributes; a["iteration"] != int64(-2) || a["residual"] != 0.25 || a["method"] != "caf\uFFFD <b>" ||
		a.Has("omp.operation") || solve.DroppedAttributes != 1 || process.Attributes.Int("grid") != 64 {
		t.Errorf("%+v\n%+v", solve, process)
	}
	if open := r.Named("unnamed span").Only(t); !open.Attributes.Has("omptel.incomplete") || open.Failed {
		t.Errorf("%+v", open)
	}
}

func TestUntracedEveryCallDoesNothing(t *testing.T) {
	t.Parallel()
	for _, env := range [][]string{nil, {"OTEL_SDK_DISABLED=true"}, {"OMP_TOOL=disabled"}} {
		command := testkit.Command(t, testkit.Compile(t, "testdata/spans.c"))
		if env != nil {
			command.Traced().Env("OMPTEL_FILE=trace.jsonl").Env(env...)
		}
		if result := command.MustRun(); result.Stdout != "0 \n0 \n" || result.Stderr != "" {
			t.Errorf("%v: %v", env, result)
		}
	}
}

func TestANowaitRegionHangsUnderTheSpanThatCreatedIt(t *testing.T) {
	t.Parallel()
	r := trace(t, testkit.Rules{}, nil, "nowait")
	if region := r.Children(r.Named("queue").Only(t)).Operation("target").Only(t); !region.Attributes.Has("omp.nowait") {
		t.Errorf("%+v", region)
	}
}

func TestSetParent(t *testing.T) {
	t.Parallel()
	for _, typed := range []string{outside, " " + strings.ToUpper(outside) + "\r\n"} {
		r := trace(t, testkit.Rules{}, nil, "parent", typed)
		theirs := testkit.Span{Trace: outsideTrace, ID: outsideSpan}
		r.Children(theirs).Operation("target").Only(t)
		r.Children(r.Named("before").Only(t)).Operation("target").Only(t)
		if inside := r.spanOf(t, 1); inside.Parent != outsideSpan || inside.Trace != outsideTrace || r.printed[0][1] != outsideSpan {
			t.Errorf("%+v, %v", inside, r.printed)
		}
	}
}

func TestAnUnsampledParentIsObeyedAndPassedOn(t *testing.T) {
	t.Parallel()
	r := trace(t, testkit.Rules{}, nil, "parent", strings.TrimSuffix(outside, "1")+"0")
	if len(r.Traces()[outsideTrace]) != 0 || len(r.Operation("target")) != 1 || r.printed[1][2] != "00" {
		t.Error(r.Spans, r.printed)
	}
}

func TestABadParentIsOneLine(t *testing.T) {
	t.Parallel()
	r := trace(t, testkit.Rules{}, nil, "parent", outside[:40])
	if notices := r.result.Notices(); len(notices) != 1 || !strings.Contains(notices[0], "omptel_set_parent") || len(r.Traces()) != 1 {
		t.Error(r.result)
	}
}

func TestEachStepIsATrace(t *testing.T) {
	t.Parallel()
	r := trace(t, testkit.Rules{}, nil, "steps", "3")
	if len(r.Traces()) != 4 {
		t.Fatal(r.Spans)
	}
	for i := range 3 {
		step := r.spanOf(t, i)
		if step.Parent != "" || step.Attributes.Int("omptel.step") != int64(i+1) {
			t.Errorf("%+v", step)
		}
		r.Children(r.Children(step).Named("sweep").Only(t)).Operation("target").Only(t)
	}
}

func TestTheSamplerPicksSteps(t *testing.T) {
	t.Parallel()
	r := trace(t, testkit.Rules{}, []string{"OTEL_TRACES_SAMPLER=traceidratio", "OTEL_TRACES_SAMPLER_ARG=0.5"}, "steps", "100")
	sampled := 0
	for i, traceparent := range r.printed {
		if traceparent[2] == "01" {
			r.spanOf(t, i)
			sampled++
		}
	}
	if sampled < 20 || sampled > 80 || len(r.Operation("target")) != sampled {
		t.Errorf("%d steps were said to be sampled, and %d regions arrived", sampled, len(r.Operation("target")))
	}
}

func TestStepsStayInAnOutsideParentsTraceWhileItHasRoom(t *testing.T) {
	t.Parallel()
	r := trace(t, testkit.Rules{TraceSpans: 100}, []string{"TRACEPARENT=" + outside, "OMPTEL_TRACE_SPANS=100"}, "steps", "60")
	process := r.Role("process").Only(t)
	if first, last := r.spanOf(t, 0), r.spanOf(t, 59); first.Parent != process.ID || last.ID != process.ID || len(r.Role("step")) != 60 {
		t.Errorf("%+v\n%+v", first, last)
	}
}

func TestPastTheQuotaTheNearestAncestorIsGiven(t *testing.T) {
	t.Parallel()
	r := trace(t, testkit.Rules{TraceSpans: 100}, []string{"OMPTEL_TRACE_SPANS=100"}, "many", "200", "1")
	for i := range 200 {
		if got := r.spanOf(t, i).Name; (got == "sweep") != (i < 49) || (got == "solve") != (i >= 49) {
			t.Fatalf("traceparent %d is of %s", i, got)
		}
	}
	if len(r.Named("sweep")) != 200 || len(r.Operation("target")) != 200 {
		t.Error(r.Spans)
	}
}

func TestLargeAttributesKeepTracesUnderFiveMegabytes(t *testing.T) {
	t.Parallel()
	r := trace(t, testkit.Rules{}, []string{"OMPTEL_SPAN_RATE=unlimited"}, "many", "4000", "4000")
	if whole := r.With("note", strings.Repeat("x", 4000)); len(whole) < 3900 {
		t.Errorf("%d of 4000 spans kept their attribute", len(whole))
	}
}

func TestAnAttributeThatIsOverwrittenCountsOnce(t *testing.T) {
	t.Parallel()
	r := trace(t, testkit.Rules{}, nil, "overwrite")
	if len(r.Traces()) != 1 || len(r.With("iteration", 199_999)) != 1 || len(r.Named("output")) != 1 {
		t.Error(r.Spans)
	}
}

func TestNestingPastTheLimitIsCounted(t *testing.T) {
	t.Parallel()
	r := trace(t, testkit.Rules{}, nil, "deep", "1000")
	lost := r.Role("process").Only(t).Attributes.Int("omptel.lost.calls")
	if len(r.Named("level")) != 128 || lost != 1000-128 || len(r.result.Notices()) != 1 || len(r.Operation("target")) != 1 {
		t.Errorf("%d levels arrived and %d were counted\n%v", len(r.Named("level")), lost, r.result)
	}
}

func TestTheScopeGuardAndCallsBeforeOpenMPStarts(t *testing.T) {
	t.Parallel()
	include := "-I" + filepath.Join(testkit.Prefix(t), "include")
	program := testkit.Build{Compiler: "g++", Source: "testdata/guard.cpp", Flags: []string{include, "-Wall", "-Wextra", "-Werror"}}.Compile(t)
	all, result := testkit.Trace(t, program)
	all.Named("static initializer").Only(t)
	if children := all.Children(all.Named("outer").Only(t)); len(children) != 2 || children[0].Name != "throws" || result.Stderr != "" {
		t.Error(all, result)
	}
}

func TestTheHeaderCompilesCleanlyAsOldC(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{"gcc", "clang-19"} {
		flags := []string{"-I" + filepath.Join(testkit.Prefix(t), "include"), "-std=c89", "-pedantic", "-Wall", "-Wextra", "-Werror"}
		all, _ := testkit.Trace(t, testkit.Build{Compiler: compiler, Source: "testdata/strict.c", Flags: flags}.Compile(t))
		all.Named("step 1").Only(t)
	}
}
