package report_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

const twoKernels = `#include <unistd.h>
int main(void) {
  for (int step = 0; step < 4; step++) { // EDIT
#pragma omp target
    usleep(50000);
#pragma omp target
    usleep(400000);
  }
}
`

type comparison struct {
	Wall  struct{ Before, After float64 } `json:"wall_seconds"`
	Lines []struct {
		Line          int64
		Before, After float64
		Calls         struct{ Before, After int64 }
	}
	Findings struct{ New, Gone steadyFindings }
}

func compared(t *testing.T, before, after string) (c comparison) {
	t.Helper()
	testkit.Must(t, json.Unmarshal([]byte(omptel(t, "compare", "--format", "json", before, after).MustRun().Stdout), &c))
	return c
}

func TestCompareMatchesTheKernelsOfAnEditedProgram(t *testing.T) {
	t.Parallel()
	var runs []*testkit.Process
	// The slower kernel moves to where the other one was.
	for _, text := range []string{twoKernels, strings.NewReplacer("// EDIT", "\n\n", "50000", "300000").Replace(twoKernels)} {
		runs = append(runs, omptel(t, "run", "--file", "trace.jsonl", "--", testkit.Compile(t, testkit.Source(t, "solver.c", text, ""))).Start())
	}
	c := compared(t, runs[0].Wait().Dir, runs[1].Wait().Dir)
	expect.Equal(t, "lines", len(c.Lines), 2)
	for _, line := range c.Lines {
		slept := map[int64][2]float64{6: {0.2, 1.2}, 8: {1.6, 1.6}}[line.Line]
		expect.Equal(t, "the kernel slept, and its calls", []any{slept[0] > 0, line.Calls.Before, line.Calls.After}, []any{true, int64(4), int64(4)})
		within(t, "the kernel before", line.Before, slept[0], c.Wall.Before)
		within(t, "the kernel after", line.After, slept[1], c.Wall.After)
	}
}

// The files are stored runs of the two programs above, so their times are the same on any machine.
func TestCompareFindsASlowerKernelThatMoved(t *testing.T) {
	t.Parallel()
	folder, err := filepath.Abs("testdata/edited")
	testkit.Must(t, err)
	before, again, after := folder+"/before.jsonl", folder+"/again.jsonl", folder+"/after.jsonl"
	c := compared(t, before, after)
	if first := c.Lines[0]; len(c.Lines) != 2 || first.Line != 6 || first.Before > 1 || first.After < 1.2 || first.Calls.Before != 4 || c.Wall.After < 2.8 {
		t.Errorf("want line 6 first, from 0.2 s to 1.2 s, got %+v", c)
	}
	omptel(t, "compare", "--fail-above", "20", before, again).MustRun()
	omptel(t, "compare", "--fail-above", "0", after, before).MustRun()
	gate := omptel(t, "compare", "--fail-above", " 20% ", before, after).Run()
	expect.Equal(t, "exit status", gate.ExitCode, 3)
	expect.Contains(t, gate.Stdout, "slower by", "in the kernel at solver.c:6", "moved from solver.c:4")
	expect.Contains(t, gate.Stderr, "above the limit of 20%")

	var both []byte
	for _, run := range []string{before, after} {
		content, err := os.ReadFile(run)
		testkit.Must(t, err)
		both = append(both, content...)
	}
	file := filepath.Join(t.TempDir(), "both.jsonl")
	testkit.Must(t, os.WriteFile(file, both, 0o600))
	expect.Contains(t, omptel(t, "compare", file, file).MustRun().Stderr, "last two are compared")
	expect.Contains(t, omptel(t, "report", file).MustRun().Stdout, "(run 1 of 2)", "(run 2 of 2)", "omptel compare")
}

const copier = `static char data[2000];
int main(void) {
#pragma omp target map(to : data[0 : BYTES])
  data[0] = 1;
}
`

func TestGatesOnCountsHaveNoNoise(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source := testkit.Source(t, "copier.c", copier, "")
	trace := func(program, folder string) { omptel(t, "run", "--file", folder, "--", program).In(dir).MustRun() }
	gate := func(args ...string) testkit.Result {
		return omptel(t, append([]string{"compare", "--fail-above", "copied=0", "--fail-above", "memory=0", "--fail-on-new-finding"}, args...)...).In(dir).Run()
	}
	program := testkit.Compile(t, source, "-DBYTES=1000")
	trace(program, "runs/")
	alone := gate("runs", "./runs/")
	expect.Equal(t, "exit status for a run and itself", alone.ExitCode, 1)
	expect.Contains(t, alone.Stderr, "a gate needs two different runs")
	for range 20 {
		trace(program, "runs/")
		if result := gate("runs", "runs/"); result.ExitCode != 0 || !strings.Contains(result.Stderr, "the gate passed") {
			t.Fatal(result)
		}
	}
	expect.Contains(t, gate("--last", "10", "runs", "runs").Stdout, "Over 10 earlier and 10 later runs")

	trace(testkit.Compile(t, source, "-DBYTES=1100"), "runs/")
	testkit.Must(t, errors.Join(os.Symlink("runs", filepath.Join(dir, "link")), os.CopyFS(filepath.Join(dir, "copy"), os.DirFS(filepath.Join(dir, "runs")))))
	for _, spelling := range []string{"runs", "runs/", filepath.Join(dir, "runs"), "link/", "copy"} {
		grown := gate("runs", spelling)
		expect.Equal(t, "exit status for "+spelling, grown.ExitCode, 3)
		expect.Contains(t, grown.Stderr, "last two are compared", "bytes copied grew by 100 B (10.0%)", "device memory grew by 100 B (10.0%)")
		expect.Equal(t, "failures that name the line", strings.Count(grown.Stderr, "copier.c:3\n"), 2)
	}
	other := gate("runs", released(t, "format2/waste.jsonl.gz"))
	expect.Equal(t, "exit status for another program", other.ExitCode, 1)
	expect.Contains(t, other.Stderr, "different programs")
}

func TestCompareTakesTheReleasedFormat(t *testing.T) {
	t.Parallel()
	released, err := filepath.Abs("testdata/released/format2/waste.jsonl.gz")
	testkit.Must(t, err)
	now := func(source string) string {
		return omptel(t, "run", "--file", "trace.jsonl", "--", testkit.Compile(t, source)).MustRun().Dir
	}
	same := compared(t, released, now(wasteSource))
	for _, line := range same.Lines {
		expect.Equal(t, "calls", line.Calls.After, line.Calls.Before)
	}
	expect.Equal(t, "findings that went from the same program", same.Findings.Gone, steadyFindings{})
	mended := compared(t, released, now(mendedSource))
	expect.Equal(t, "findings that came and went", []int{len(mended.Findings.New), len(mended.Findings.Gone)}, []int{0, 3})
}

func TestCompareRefusesWhatItCannotJudge(t *testing.T) {
	t.Parallel()
	crashed := omptel(t, "run", "--file", "trace.jsonl", "--", testkit.Compile(t, "testdata/solver.c"), "crash").Run().Dir
	for message, args := range map[string][]string{
		"name two runs":        {crashed},
		"give a percentage":    {"--fail-above", "-5", crashed, crashed},
		"no measure \"bytes\"": {"--fail-above", "bytes=5", crashed, crashed},
		"--last is 0":          {"--last", "0", crashed, crashed},
		"use text, json or":    {"--format", "perfetto", crashed, crashed},
		"no such file":         {crashed, "absent"},
		"the later run failed": {"--fail-above", "20", crashed, crashed},
	} {
		result := omptel(t, append([]string{"compare"}, args...)...).Run()
		expect.Equal(t, message, result.ExitCode, 1)
		expect.Contains(t, result.Stderr, message)
	}
}
