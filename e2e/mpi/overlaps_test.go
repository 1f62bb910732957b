package mpi_test

import (
	"fmt"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

const overlaps = "testdata/overlaps.c"

func runOverlaps(t *testing.T, how string) *testkit.Cmd {
	t.Helper()
	t.Parallel()
	return openMPI.Run(t, 2, openMPI.Compile(t, overlaps, testkit.Naps(t)), how)
}

func timeIn(calls testkit.Spans) (sum int64) {
	for _, call := range calls {
		sum += int64(call.Duration())
	}
	return sum
}

func waitedBy(t *testing.T, rank testkit.Spans) int64 {
	t.Helper()
	return rank.Role(spans.RoleProcess).Only(t).Attributes.Int(spans.KeyMPIWaited)
}

func TestARankWaitsOnlyAsLongAsItsWorkingThread(t *testing.T) {
	all, _ := collect(t, runOverlaps(t, "listener"))
	for rank := range int64(2) {
		own := ofRank(all, rank)
		expect.Equal(t, "the listener's call", own.With(spans.KeyListening, true).Only(t).Name, "MPI_Recv")
		expect.Equal(t, "waiting", waitedBy(t, own), timeIn(own.Named("MPI_Barrier"))+timeIn(own.Named("MPI_Send")))
	}
}

func TestACallInsideAnotherIsCountedOnce(t *testing.T) {
	all, _ := collect(t, runOverlaps(t, "nested"))
	own := ofRank(all, 0)
	nested := own.Named("MPI_Finalize").Only(t).Attributes.Int(spans.KeyMPINested)
	expect.Equal(t, "nested time and waiting", []int64{nested, waitedBy(t, own)}, []int64{int64(own.Named("MPI_Barrier").Only(t).Duration()), 0})
}

func TestStepsAndCollectivesKeepTheirNumbersThroughAPause(t *testing.T) {
	all, _ := collect(t, runOverlaps(t, "pause").Env(fmt.Sprint("OMPTEL_STEP=overlaps.c:", marked(t, overlaps, "STEP"))))
	paused := ofRank(all, 0)
	expect.Equal(t, "steps and calls", []int{len(paused.Role(spans.RoleStep)), len(paused.Named("MPI_Barrier"))}, []int{12, 8})
	for _, call := range paused.Named("MPI_Barrier") {
		other := ofRank(all.Traces()[call.Trace], 1).Named("MPI_Barrier").Only(t)
		expect.Equal(t, "the collective in a step's trace", call.Attributes.Text(spans.KeyMeetingID), other.Attributes.Text(spans.KeyMeetingID))
	}
}

func TestStartallIsOneCallHoweverManyItSends(t *testing.T) {
	const rounds, sends = 5000, 4
	folder := t.TempDir()
	runOverlaps(t, "startall").Env("OMPTEL_FILE="+folder+"/", "OMPTEL_SPAN_RATE=10").MustRun()
	run, _ := reportOn(t, folder)
	expect.Equal(t, "calls, and whether some were folded", []any{run.MPI["MPI_Startall"].Count, run.Folded > 0}, []any{2 * rounds, true})
	expect.Equal(t, "messages", fmt.Sprint(run.Messages), fmt.Sprintf("[{0 0 %d %[1]d} {1 1 %[1]d %[1]d}]", rounds*sends))
}
