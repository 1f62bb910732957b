package report_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func TestMatrixMoreRangesThanAreFollowedStillGiveAFinding(t *testing.T) {
	t.Parallel()
	const blocks = 66_000
	run := omptel(t, "run", "--file", "trace.jsonl", "--", testkit.Compile(t, "testdata/blocks.c"), "66000").MustRun()
	findings := reportAs[summary](t, "json", run.Dir).Findings
	if len(findings) != 1 || findings[0].Kind != "repeated_mapping" {
		t.Fatalf("want one repeated mapping, got %+v", findings)
	}
	f := findings[0]
	if f.Count < 11*blocks || f.Count > 13*blocks || f.Count != 12*blocks && f.Sampling < 2 {
		t.Errorf("want %d mappings, or an estimate that says so, got %+v", 12*blocks, f)
	}
}

// The finding must be in the file while the program runs: a scheduler kills the sidecar too.
func TestAKilledRunHasItsFindings(t *testing.T) {
	t.Parallel()
	program := testkit.Command(t, testkit.Compile(t, "testdata/blocks.c"), "3", "wait").Traced().Env("OMPTEL_FILE=trace.jsonl").Start()
	current := func() (s summary) {
		_ = json.Unmarshal([]byte(omptel(t, "report", "--format", "json", filepath.Join(program.Dir, "trace.jsonl")).Run().Stdout), &s) // empty at first
		return s
	}
	want := []string{"repeated_mapping blocks.c:12 block[0:BLOCK]: 36, 36864 B"}
	testkit.Eventually(t, "the finding of a running program", func() bool { return slices.Equal(current().brief(), want) })
	expect.Equal(t, "partial", current().Runs[0].Partial, []string{"process spans"})

	program.Signal(syscall.SIGKILL)
	program.Wait()
	testkit.Eventually(t, "the process span", func() bool { return len(current().Runs[0].Partial) == 0 })
	expect.Equal(t, "findings", current().brief(), want)
}
