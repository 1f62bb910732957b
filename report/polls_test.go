package report_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/testkit/expect"
)

// pollingRun works for 101 ms with polls on line 3, waits on line 5, and works for 50 ms before it waits there again.
func pollingRun(wait time.Duration) *trace {
	tr := profiled(single())
	tr.polls(3, 1000, 101*ms)
	tr.kernel(4, 49*ms)
	for i := range 2 {
		tr.now += time.Duration(i) * 50 * ms
		tr.polls(5, 1000, wait)
		tr.call("MPI_Test", 5, 0)
	}
	return tr.finish(attributes{"mpi.wait.duration": int64(ms + 2*wait)})
}

func TestWaitingBetweenPollsIsMPIAndWorkIsNot(t *testing.T) {
	run := reportOf(t, pollingRun(400*ms)).Runs[0]
	expect.Equal(t, "in calls, outside, and polling", []report.Duration{run.Total.MPI.Time, run.HostTime, run.PollingTime}, []report.Duration{3e6, 948e6, 798e6})
	expect.Contains(t, wordsOf(t, pollingRun(400*ms)), "goes to MPI (80.1%), including 798 ms (79.8% of the run) polling in MPI_Test at app.c:5",
		"15.0% goes to host code", "Host code 150 ms", "MPI 801 ms", "100 ms 10.0% 1 between one run of the MPI_Test at app.c:3", "50.0 ms 5.0% 3 between one run of the MPI_Test at app.c:5")

	c, text := comparisonOf(t, []*trace{pollingRun(100 * ms)}, []*trace{pollingRun(400 * ms)})
	expect.Equal(t, "activities", []any{c.Activities[0].Name, c.Activities[0].Change, c.Activities[1].Change}, []any{"MPI", report.Duration(600 * ms), report.Duration(0)})
	expect.Contains(t, text, "It lost 600 ms polling in MPI_Test at app.c:5")
}

func TestEveryPollIsACall(t *testing.T) {
	r := reportOf(t, pollingRun(400*ms))
	expect.Contains(t, words(textOf(t, r, 0)), "app.c:5 MPI_Test 2.00 ms 2,002", "3,002")
	encoded, err := json.Marshal(r)
	must(t, err)
	expect.Contains(t, string(encoded), `"MPI_Test":{"count":5,"bytes":0,"seconds":0.003,"polls":3000,"poll_runs":3}`)
}

func TestWaitingBetweenPollsIsMPIInAnApplicationSpan(t *testing.T) {
	const stored = `{"time":2000,"spans":[{"name":"waits","count":1,"time":1000,"mpi":100,"polling":850},{"name":"works","count":1,"time":900,"mpi":10}]}`
	tree := reportOf(t, single().with(format2).end(attributes{"omptel.profile": stored})).Runs[0].SpanTree
	expect.Equal(t, "MPI and host code", []report.Duration{tree[0].MPI, tree[0].Host, tree[1].MPI, tree[1].Host}, []report.Duration{950, 50, 10, 890})
}
