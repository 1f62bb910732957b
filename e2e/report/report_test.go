// Package report_test runs `omptel report` on traces of real programs.
package report_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

const (
	wasteSource  = "../../examples/waste/waste.c"
	mendedSource = "../../examples/waste/mended.c"
)

// summary holds the JSON keys that do not depend on timing.
type summary struct {
	Operations map[string]struct{ Count, Bytes int64 }
	Peak       int64 `json:"peak_device_bytes"`
	Findings   steadyFindings
	Runs       []struct {
		Spans          int64
		FoldedSpans    int64 `json:"folded_spans"`
		Notes, Partial []string
	}
}

type finding struct {
	Kind, File, Variable, Advice string
	Line, Count, Bytes, Sampling int64
	Rank                         *int64
}

// steadyFindings leaves out a lack of cores, which any run has on a machine that is busy enough.
type steadyFindings []finding

func (s *steadyFindings) UnmarshalJSON(encoded []byte) error {
	err := json.Unmarshal(encoded, (*[]finding)(s))
	*s = slices.DeleteFunc(*s, func(f finding) bool { return f.Kind == "starved" })
	return err
}

// brief sorts the findings, whose own order follows their times.
func (s summary) brief() []string {
	var lines []string
	for _, f := range s.Findings {
		lines = append(lines, fmt.Sprintf("%s %s:%d %s: %d, %d B", f.Kind, filepath.Base(f.File), f.Line, f.Variable, f.Count, f.Bytes))
	}
	slices.Sort(lines)
	return lines
}

func omptel(t *testing.T, args ...string) *testkit.Cmd {
	t.Helper()
	return testkit.Command(t, testkit.Omptel(t), args...)
}

func reportAs[T any](t *testing.T, format, path string) (parsed T) {
	t.Helper()
	result := omptel(t, "report", "--format", format, path).MustRun()
	if err := json.Unmarshal([]byte(result.Stdout), &parsed); err != nil || result.Stderr != "" {
		t.Fatalf("%v: %v", err, result)
	}
	return parsed
}

// summarize traces a program to a file, with the given settings, and reports on that.
func summarize(t *testing.T, source string, env ...string) summary {
	t.Helper()
	run := omptel(t, "run", "--file", "trace.jsonl", "--", testkit.Compile(t, source)).Env(env...).MustRun()
	return reportAs[summary](t, "json", run.Dir)
}

func TestTheWastefulExampleHasItsThreeFindings(t *testing.T) {
	t.Parallel()
	waste := summarize(t, wasteSource)
	expect.Equal(t, "findings", waste.brief(), wasteFindings())
	expect.Equal(t, "peak", waste.Peak, 2*800_000+16_000)
	for _, f := range waste.Findings {
		expect.Contains(t, f.Advice, f.Variable)
	}
}

func TestWellWrittenProgramsHaveNoFinding(t *testing.T) {
	t.Parallel()
	for _, source := range []string{mendedSource, "testdata/solver.c"} {
		s := summarize(t, source)
		expect.Equal(t, source, s.brief(), nil)
		if launches := s.Operations["submit"].Count; launches < 200 {
			t.Errorf("%s: only %d launches were traced", source, launches)
		}
	}
}

func TestTheMendedExampleGivesTheSameAnswer(t *testing.T) {
	t.Parallel()
	answer := func(source string) string { return testkit.Command(t, testkit.Compile(t, source)).MustRun().Stdout }
	expect.Equal(t, "output", answer(mendedSource), answer(wasteSource))
}

func TestACrashIsNoLeak(t *testing.T) {
	t.Parallel()
	run := omptel(t, "run", "--file", "trace.jsonl", "--", testkit.Compile(t, "testdata/solver.c"), "crash").Run()
	s := reportAs[summary](t, "json", run.Dir)
	expect.Equal(t, "findings", s.brief(), nil)
	expect.Equal(t, "buffers never freed", s.Operations["alloc"].Count-s.Operations["delete"].Count, 1)
	expect.Contains(t, s.Runs[0].Notes[0], "SIGABRT", "not checked for leaks")
}

func TestFoldingChangesNoAnswer(t *testing.T) {
	t.Parallel()
	for source, findings := range map[string][]string{
		"testdata/many.c":    manyFindings(),
		"testdata/details.c": append(detailsFindings(), "unused_allocation details.c:27 right[0:N]: 500, 8000000 B"),
		"testdata/ranges.c": {
			"repeated_mapping ranges.c:18 : 40, 81920 B",
			"repeated_mapping ranges.c:23 growing[0:size]: 40, 82700 B",
			"repeated_mapping ranges.c:8 block[0:BLOCK]: 40, 163840 B",
		},
	} {
		t.Run(filepath.Base(source), func(t *testing.T) {
			unfolded := summarize(t, source, "OMPTEL_SPAN_RATE=unlimited")
			folded := summarize(t, source, "OMPTEL_SPAN_RATE=10")
			if unfolded.Runs[0].FoldedSpans > 0 || 2*folded.Runs[0].Spans > unfolded.Runs[0].Spans {
				t.Fatalf("want one run unfolded and one mostly folded, got %+v and %+v", unfolded.Runs, folded.Runs)
			}
			expect.Equal(t, "operations", folded.Operations, unfolded.Operations)
			expect.Equal(t, "peak", folded.Peak, unfolded.Peak)
			expect.Equal(t, "findings, unfolded", unfolded.brief(), findings)
			expect.Equal(t, "findings, folded", folded.brief(), findings)
		})
	}
}

func manyFindings() []string {
	return []string{
		"leak many.c:18 : 50, 50000 B",
		"repeated_mapping many.c:8 u[0:1000]: 3000, 48000000 B",
		"small_transfers many.c:15 x[i:1]: 4000, 32000 B",
	}
}

func detailsFindings() []string {
	return []string{
		"repeated_mapping details.c:27 left[0:N]: 500, 8000000 B",
		"small_transfers details.c:23 cells[k:1]: 2000, 16000 B",
	}
}

func wasteFindings() []string {
	return []string{
		"leak waste.c:16 rate[0:n]: 1, 800000 B",
		"repeated_mapping waste.c:27 u[0:n]: 200, 320000000 B",
		"small_transfers waste.c:22 reading[s:1]: 2000, 16000 B",
	}
}
