package report_test

import (
	"path/filepath"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// launch runs four ranks under Open MPI, and returns the folder with their files.
func launch(t *testing.T, args ...string) string {
	t.Helper()
	program := testkit.OpenMPI4.CompileOffload(t, "testdata/ranks.c")
	return testkit.OpenMPI4.Run(t, 4, append([]string{program}, args...)...).Env("OMPTEL_FILE=trace.jsonl").MustRun().Dir
}

func TestASlowRankIsFound(t *testing.T) {
	findings := reportAs[summary](t, "json", launch(t, "uneven")).Findings
	if len(findings) != 1 || findings[0].Rank == nil {
		t.Fatalf("want one finding with a rank, got %+v", findings)
	}
	f := findings[0]
	expect.Equal(t, "finding", []any{f.Kind, *f.Rank, filepath.Base(f.File), f.Line}, []any{"imbalance", int64(2), "ranks.c", int64(15)})
}

func TestEvenRanksHaveNoFindingAndAnArrowForEachMessage(t *testing.T) {
	dir := launch(t)
	s := reportAs[summary](t, "json", dir)
	expect.Equal(t, "findings", s.brief(), nil)
	expect.Equal(t, "partial", s.Runs[0].Partial, []string{})

	type timeline struct {
		TraceEvents []struct {
			Ph, Name string
			PID, ID  int
			Args     struct{ Name string }
		}
	}
	ranks, senders, arrows := map[int]string{}, map[int]string{}, map[string]int{}
	for _, event := range reportAs[timeline](t, "perfetto", dir).TraceEvents {
		switch {
		case event.Name == "process_name":
			ranks[event.PID] = event.Args.Name[:len("rank 0")]
		case event.Ph == "s":
			senders[event.ID] = ranks[event.PID]
		case event.Ph == "f":
			arrows[senders[event.ID]+" to "+ranks[event.PID]]++
		}
	}
	expect.Equal(t, "arrows", arrows, map[string]int{"rank 0 to rank 1": 3, "rank 1 to rank 2": 3, "rank 2 to rank 3": 3, "rank 3 to rank 0": 3})
}
