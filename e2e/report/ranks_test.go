package report_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func TestRanksHaveAnArrowForEachMessage(t *testing.T) {
	t.Parallel()
	program := testkit.OpenMPI4.CompileOffload(t, "testdata/ranks.c")
	dir := testkit.OpenMPI4.Run(t, 4, program).Env("OMPTEL_FILE=trace.jsonl").MustRun().Dir
	s := reportAs[summary](t, "json", dir)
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

func TestAHelperInEachRanksScriptIsNamedAndIsNoRank(t *testing.T) {
	t.Parallel()
	ranks, helper := testkit.OpenMPI4.CompileOffload(t, "testdata/ranks.c"), testkit.Compile(t, mendedSource)
	dir := testkit.OpenMPI4.Run(t, 2, "sh", "-c", `"$0" && "$1"`, helper, ranks).Env("OMPTEL_FILE=traces/").MustRun().Dir
	type program struct {
		Programs  []string
		Processes []struct{ Rank int }
	}
	run := reportAs[struct{ Runs []program }](t, "json", dir+"/traces").Runs[0]
	expect.Equal(t, "programs", slices.Sorted(slices.Values(run.Programs)), []string{"mended", "ranks"})
	expect.Equal(t, "processes", fmt.Sprint(run.Processes), "[{0} {0} {1} {1}]")

	// The kernel names ranks.c as the compiler was given it, and the MPI calls name it in full.
	encoded, names := omptel(t, "report", "--format", "json", dir+"/traces").MustRun().Stdout, map[string]bool{}
	for _, match := range regexp.MustCompile(`"file": ?"([^"]*ranks\.c)"`).FindAllStringSubmatch(encoded, -1) {
		names[match[1]] = true
	}
	expect.Equal(t, fmt.Sprint("the number of names in ", names), len(names), 1)
}
