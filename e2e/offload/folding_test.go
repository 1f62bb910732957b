package offload_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/testkit"
)

// runCounted traces a program, and holds its totals against those of an independent tool.
func runCounted(t *testing.T, source string, args ...string) (testkit.Spans, testkit.Result) {
	t.Helper()
	program := testkit.Compile(t, source)
	counter := testkit.Build{Compiler: "clang-19", Source: "testdata/counter.c", Flags: []string{"-O2", "-shared", "-fPIC"}}.Compile(t)
	counting := testkit.Command(t, program, args...).Env("OMP_TOOL_LIBRARIES=" + counter).Start()

	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	result := testkit.Command(t, program, args...).Traced().To(collector).MustRun()
	all := collector.Spans()
	testkit.CheckRules(t, all, testkit.Rules{})

	totals, lines := all.Totals(), strings.Split(strings.TrimSpace(counting.Wait().Stdout), "\n")
	for _, line := range lines {
		var operation string
		var want testkit.Total
		if _, err := fmt.Sscan(line, &operation, &want.Count, &want.Bytes); err != nil {
			t.Fatalf("the counting tool printed %q", lines)
		}
		if operation == "delete" { // LLVM gives it no size; ours is the allocation's
			want.Bytes = totals[operation].Bytes
		}
		if totals[operation] != want {
			t.Errorf("%s: got %+v, want %+v", operation, totals[operation], want)
		}
	}
	return all, result
}

func TestMatrixTwoMillionRegionsFoldWithExactTotals(t *testing.T) {
	all, result := runCounted(t, "testdata/regions.c", "2000000", "1500000")
	totals, notices := all.Totals(), result.Notices()
	if len(all) >= 100_000 || totals["target"].Count != 2_000_000 || totals["delete"] != totals["alloc"] {
		t.Errorf("%d spans, with totals %v", len(all), totals)
	}
	if len(notices) != 1 || !strings.Contains(notices[0], "OMPTEL_SPAN_RATE=unlimited") {
		t.Error(result)
	}
	slow := all.Operation("submit").Filter(func(s testkit.Span) bool {
		return s.Duration() >= 200*time.Millisecond && !s.Attributes.Has("omptel.folded.count")
	})
	if len(slow) == 0 {
		t.Error("the one slow kernel did not arrive whole")
	}
}

func TestMatrixUnlimitedSendsEverySpan(t *testing.T) {
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{CountOnly: true})
	result := testkit.Command(t, testkit.Compile(t, "testdata/regions.c"), "100000").Traced().To(collector).
		Env("OMPTEL_SPAN_RATE=unlimited").MustRun()
	if collector.Count() < 600_000 || collector.Totals()["submit"].Count != 100_000 || result.Stderr != "" {
		t.Errorf("%d spans, with totals %v\n%v", collector.Count(), collector.Totals(), result)
	}
}

func TestThreadsPastTheLimitAreCounted(t *testing.T) {
	t.Parallel()
	all, result := runCounted(t, "testdata/scale.c", "threads", "300")
	lost := all.Role("process").Only(t).Attributes.Int("omptel.lost.details")
	if notices := result.Notices(); lost < 6*(300-256) || len(notices) != 1 || !strings.Contains(notices[0], fmt.Sprint(lost)) {
		t.Errorf("%d lost\n%v", lost, result)
	}
	if leaks := all.Role("leak"); len(leaks) != 0 {
		t.Error(leaks)
	}
}

func TestMatrixAMillionLiveAllocations(t *testing.T) {
	all, _ := runCounted(t, "testdata/scale.c", "allocations", "1000000")
	require(t, all.Role("process").Only(t), attributes{"omptel.peak_device_bytes": 8_000_000})
	if got := all.Totals()["delete"].Bytes; got != 8_000_000 || len(all.Role("leak")) != 0 {
		t.Errorf("%d bytes were freed", got)
	}
}

func TestARegionsOperationsPastAThousandAreFolded(t *testing.T) {
	t.Parallel()
	all, _ := runCounted(t, "testdata/scale.c", "operations", "3000")
	operations := all.Children(all.Operation("target").Only(t))
	whole := operations.Filter(func(s testkit.Span) bool { return !s.Attributes.Has("omptel.folded.count") })
	if len(whole) != 1000 || len(operations) > 1020 {
		t.Errorf("%d operations, of which %d whole", len(operations), len(whole))
	}
}
