package bursts_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func compileWithHeader(t *testing.T, source string) string {
	t.Helper()
	return testkit.Compile(t, source, "-I"+filepath.Join(testkit.Prefix(t), "include"))
}

func countOf(all testkit.Spans) (count int64) {
	for _, s := range all {
		count += max(s.Attributes.Int("omptel.folded.count"), 1)
	}
	return count
}

func TestStepsOfAnyKindKeepToTheBudgetWithExactTotals(t *testing.T) {
	t.Parallel()
	const steps = 30_000
	for _, kind := range []string{"uneven", "flush"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
			result := testkit.Command(t, compileWithHeader(t, "testdata/trouble.c"), kind, fmt.Sprint(steps)).Traced().To(collector).MustRun()
			all := collector.Spans()
			testkit.CheckRules(t, all, testkit.Rules{})
			testkit.CheckBudget(t, all, 1000)
			regions, err := strconv.ParseInt(strings.TrimSpace(result.Stdout), 10, 64)
			testkit.Must(t, err)
			expect.Equal(t, "copies", all.Totals()["transfer_to_device"], testkit.Total{Count: regions, Bytes: 16 * regions})
			expect.Equal(t, "steps", countOf(all.Role("step")), steps)
		})
	}
}

func TestALoopAfterRegionsThatNeverRepeatHasExactTotals(t *testing.T) {
	t.Parallel()
	const regions, bytes = 26_000, 32
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	testkit.Command(t, testkit.Compile(t, "testdata/pieces.c")).Traced().To(collector).MustRun()
	all := collector.Spans()
	testkit.CheckBudget(t, all, 1000)
	for _, operation := range []string{"alloc", "transfer_to_device", "transfer_from_device", "delete"} {
		expect.Equal(t, operation, all.Totals()[operation], testkit.Total{Count: regions, Bytes: bytes * regions})
	}
}

// With no limit every pass is decoded by itself, and with one nearly all are added up first.
func TestAddingUpALoopChangesNoCountAndNoFinding(t *testing.T) {
	t.Parallel()
	describe := func(env ...string) (facts []string) {
		collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
		testkit.Command(t, compileWithHeader(t, "testdata/everything.c")).Traced().To(collector).Env(env...).MustRun()
		all := collector.Spans()
		testkit.CheckRules(t, all, testkit.Rules{})
		latest := map[string]testkit.Span{}
		for _, f := range all.Role("finding") {
			if f.Attributes.Int("omptel.finding.revision") > latest[f.Name].Attributes.Int("omptel.finding.revision") {
				latest[f.Name] = f
			}
		}
		for name, f := range latest {
			if count := f.Attributes.Int("omptel.finding.count"); count > 0 {
				facts = append(facts, fmt.Sprint(name, " ", count, " ", f.Attributes.Int("omptel.finding.bytes")))
			}
		}
		slices.Sort(facts)
		return append(facts, fmt.Sprint(all.Totals(), countOf(all.Role("step")), countOf(all.Role("application"))))
	}
	want := describe("OMPTEL_SPAN_RATE=unlimited")
	if !strings.Contains(want[0], "repeated mapping: scratch 8000") {
		t.Errorf("the first finding is not that of the scratch array: %q", want)
	}
	expect.Equal(t, "with omptel_step", describe(), want)
	expect.Equal(t, "with a line that begins the steps", describe("OMPTEL_STEP=everything.c:30"), want)
}
