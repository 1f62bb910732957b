package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func TestAWholeRunIsNotPartial(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"OMPTEL_SPAN_RATE=unlimited", "OMPTEL_TRACE_SPANS=16"} {
		expect.Equal(t, setting, summarize(t, "testdata/steps.c", setting).Runs[0].Partial, []string{})
	}
}

func TestASampledRunIsPartial(t *testing.T) {
	t.Parallel()
	// The run id decides whether the sampler keeps the process span.
	var seen []string
	for id := 0; len(seen) < 2 && id < 30; id++ {
		s := summarize(t, "testdata/steps.c", "OTEL_TRACES_SAMPLER=traceidratio", "OTEL_TRACES_SAMPLER_ARG=0.5", fmt.Sprint("OMPTEL_RUN_ID=", id))
		partial := strings.Join(s.Runs[0].Partial, ", ")
		if partial == "sampled steps" {
			expect.Contains(t, s.Runs[0].Notes[0], fmt.Sprintf("40 steps, and the sampler dropped %d", 40-s.Operations["submit"].Count/5))
		}
		if !slices.Contains(seen, partial) {
			seen = append(seen, partial)
		}
	}
	slices.Sort(seen)
	expect.Equal(t, "partial", seen, []string{"process spans", "sampled steps"})
}

func TestMPIThatWasNotTracedIsNoHostCode(t *testing.T) {
	t.Parallel()
	mpi := testkit.MPICH4
	dir := mpi.Launch(t, 2, mpi.CompileOffload(t, "testdata/ranks.c")).Traced().Env("OMPTEL_FILE=trace.jsonl").MustRun().Dir
	expect.Equal(t, "partial", reportAs[summary](t, "json", dir).Runs[0].Partial, []string{"MPI calls"})
	text := omptel(t, "report", dir).MustRun().Stdout
	expect.Contains(t, text, "Partial data", "Unknown")
	if strings.Contains(text, "Host code") {
		t.Errorf("unseen time is called host code:\n%s", text)
	}
	expect.Equal(t, "one rank's file", reportAs[summary](t, "json", dir+"/trace.1.jsonl").Runs[0].Partial, []string{"MPI calls", "ranks"})
}
