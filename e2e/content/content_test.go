// Package content_test plants wasted copies in real programs, and follows the report's advice.
package content_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

type summary struct {
	Findings []finding
	Runs     []struct {
		Waste  map[string]struct{ Count, Bytes int64 }
		Saving float64 `json:"saving_seconds"`
		Folded int64   `json:"folded_spans"`
		Notes  []string
	}
}

type finding struct {
	Kind, Variable, Advice  string
	Line                    int
	Count, Bytes, Processes int64
	Changed                 struct {
		Share      float64
		Start, End int64
	}
}

func (s summary) brief() (lines []string) {
	for _, f := range s.Findings {
		lines = append(lines, fmt.Sprintf("%3d %s %s: %d", f.Line, f.Kind, f.Variable, f.Count))
	}
	slices.Sort(lines)
	return lines
}

func (s summary) waste() [4]int64 {
	w := s.Runs[0].Waste
	return [...]int64{w["duplicate_transfer"].Count, w["round_trip"].Count, w["unused_allocation"].Count, w["unused_transfer"].Count}
}

func report(t *testing.T, folder string) (s summary) {
	t.Helper()
	result := testkit.Command(t, testkit.Omptel(t), "report", "--format", "json", folder).MustRun()
	testkit.Must(t, json.Unmarshal([]byte(result.Stdout), &s))
	s.Findings = slices.DeleteFunc(s.Findings, func(f finding) bool { return f.Kind == "starved" }) // the machine may be busy
	return s
}

func trace(t *testing.T, command ...string) *testkit.Cmd {
	t.Helper()
	return testkit.Command(t, testkit.Omptel(t), append([]string{"run", "--file", "trace.jsonl"}, command...)...)
}

// planted has each program's findings and its totals of waste, over its two threads and devices.
var planted = map[string]struct {
	findings []string
	waste    [4]int64
}{
	"clauses.c": {[]string{
		" 18 duplicate_transfer table[0:N]: 8", " 27 duplicate_transfer twice[0:N]: 2", " 33 duplicate_transfer result[0:N]: 2",
		" 41 round_trip weights[0:N]: 2", " 50 round_trip shuttle[0:N]: 2", " 56 unused_transfer early[0:N]: 2",
		" 65 unused_allocation spare[0:N]: 2", " 77 oversized_transfer halo[0:N]: 10",
		" 86 repeated_mapping fixed[0:N]: 40", " 97 repeated_mapping moving[0:N]: 40",
	}, [4]int64{88, 82, 2, 6}},
	"solver.cpp": {[]string{
		" 13 duplicate_transfer table[0:N]: 10", " 17 oversized_transfer edge[0:N]: 10", " 20 round_trip mask[0:N]: 2",
		" 25 unused_transfer guess[0:N]: 2", " 32 unused_allocation spare[0:N]: 2",
	}, [4]int64{10, 2, 2, 6}},
	"routines.c": {[]string{
		" 19 unused_allocation : 2", " 23 unused_transfer : 2", " 26 round_trip : 2", " 30 duplicate_transfer : 10", " 36 oversized_transfer : 10",
	}, [4]int64{10, 2, 2, 2}},
}

func TestFollowingTheAdviceMendsEveryFaultAndKeepsTheOutput(t *testing.T) {
	t.Parallel()
	for source, want := range planted {
		t.Run(source, func(t *testing.T) {
			path := filepath.Join("testdata", source)
			before := trace(t, "--content", "--", testkit.Compile(t, path)).MustRun()
			s := report(t, before.Dir)
			expect.Equal(t, "findings", s.brief(), want.findings)
			expect.Equal(t, "waste", s.waste(), want.waste)
			if s.Runs[0].Saving <= 0 {
				t.Errorf("the saving is %g s", s.Runs[0].Saving)
			}

			after := trace(t, "--content", "--", testkit.Compile(t, follow(t, path, s.Findings))).MustRun()
			expect.Equal(t, "output", after.Stdout, before.Stdout)
			expect.Equal(t, "findings afterwards", report(t, after.Dir).brief(), nil)
		})
	}
}

func TestFindingsSurviveFoldingAndAKill(t *testing.T) {
	t.Parallel()
	run := trace(t, "--content", "--", testkit.Compile(t, "testdata/clauses.c"), "die").Env("OMPTEL_SPAN_RATE=1").Run()
	if run.Signal != syscall.SIGKILL && run.ExitCode != 128+int(syscall.SIGKILL) {
		t.Fatal(run)
	}
	s := report(t, run.Dir)
	expect.Equal(t, "findings", s.brief(), planted["clauses.c"].findings)
	expect.Equal(t, "waste", s.waste(), planted["clauses.c"].waste)
	expect.Equal(t, "folded", s.Runs[0].Folded > 0, true)
}

func TestWithoutContentOnlyWhatNoKernelUsedIsFound(t *testing.T) {
	t.Parallel()
	s := report(t, trace(t, "--", testkit.Compile(t, "testdata/routines.c")).MustRun().Dir)
	expect.Equal(t, "findings", s.brief(), []string{" 19 unused_allocation : 2", " 23 unused_transfer : 2"})
	expect.Equal(t, "waste", s.waste(), [4]int64{0, 0, 2, 2})
}

func TestTheReportSaysWhenContentWouldTellMore(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, "../../examples/waste/halo.c")
	for setting, want := range map[string]bool{"off": true, "on": false} {
		notes := report(t, trace(t, "--", program).Env("OMPTEL_CONTENT="+setting).MustRun().Dir).Runs[0].Notes
		expect.Equal(t, "the hint with content "+setting, strings.Contains(strings.Join(notes, " "), "--content` would tell"), want)
	}
}

func TestTheTutorialsFix(t *testing.T) {
	t.Parallel()
	const source = "../../examples/waste/halo.c"
	before := trace(t, "--content", "--", testkit.Compile(t, source)).MustRun()
	s := report(t, before.Dir)
	expect.Equal(t, "findings", s.brief(), []string{" 21 oversized_transfer u[0:CELLS]: 200", " 23 duplicate_transfer rate[0:CELLS]: 200"})
	after := trace(t, "--content", "--", testkit.Compile(t, follow(t, source, s.Findings))).MustRun()
	expect.Equal(t, "output", after.Stdout, before.Stdout)
	expect.Equal(t, "findings afterwards", report(t, after.Dir).brief(), nil)
}

func TestCopiesThatAreNeededGetNoAdvice(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, "testdata/needed.c")
	run := trace(t, "--content", "--", program).MustRun()
	expect.Equal(t, "output", run.Stdout, testkit.Command(t, program).MustRun().Stdout)
	s := report(t, run.Dir)
	expect.Equal(t, "findings", s.brief(), nil)
	if waste := s.waste(); slices.Contains(waste[:], 0) {
		t.Errorf("each kind should be in the totals: %v", waste)
	}
}

func TestFindingsAreSummedOverRanks(t *testing.T) {
	t.Parallel()
	mpi := testkit.MPICH4
	run := mpi.Launch(t, 2, testkit.Omptel(t), "run", "--content", "--file", "trace.jsonl", "--", mpi.CompileOffload(t, "testdata/ranks.c")).MustRun()
	s := report(t, run.Dir)
	s.Findings = slices.DeleteFunc(s.Findings, func(f finding) bool { return f.Variable == "" }) // a busy machine makes ranks wait
	expect.Equal(t, "findings", s.brief(), []string{" 17 oversized_transfer packed[0:N]: 38"})
	f := s.Findings[0]
	expect.Equal(t, "figures", []any{f.Processes, f.Bytes, f.Changed.Start, f.Changed.End, f.Changed.Share},
		[]any{int64(2), int64(38 * 160_000), int64(0), int64(8192), 8192.0 / 160_000})
	expect.Contains(t, f.Advice, "The first copy must stay whole")
}
