package report_test

import (
	"strings"
	"testing"

	"github.com/omptel/omptel/report/view"
	"github.com/omptel/omptel/testkit/expect"
)

func TestTheBriefReportFitsTwoScreens(t *testing.T) {
	var ranks []*trace
	for rank := range int64(8) {
		tr := newTrace("run", rank)
		for at := range 12 {
			tr.mapLoop(11, at+1, strings.Repeat("v", at%9+1), 2000)
			tr.mpi("MPI_Send", 50*µs, line(100+at), attributes{"mpi.peer": (rank + 1) % 8, "mpi.bytes": 8})
		}
		ranks = append(ranks, tr.end())
	}
	r := reportOf(t, ranks...)
	var brief strings.Builder
	must(t, view.Brief(&brief, r))
	if lines := strings.Count(brief.String(), "\n"); lines > 80 {
		t.Errorf("%d lines:\n%s", lines, brief.String())
	}
	expect.Contains(t, words(brief.String()), "What is wrong?", "Findings (3 of 12)", "Where does the time go?", "By source line (5 of 24)", "How do the ranks differ?",
		"By rank (5 of 8)", "The balance is 1.00", "What data is moved?", "`omptel report --top 0` shows all rows, and also these tables:", "Who talks to whom")
	expect.Contains(t, textOf(t, r, 0), "\nWho talks to whom\n", "\nBy source line\n", "rank 7")
}

func TestBeingStarvedPushesNoFindingOutOfTheBriefReport(t *testing.T) {
	tr := single()
	for at := range 5 {
		tr.mapLoop(11, at+1, "u", 2000)
		tr.next("never freed", 0, line(at+1), attributes{"omptel.role": "leak", "omptel.leak.count": 1, "omptel.leak.bytes": 5e6})
	}
	tr.now += 8000 * ms
	var brief strings.Builder
	must(t, view.Brief(&brief, reportOf(t, tr.end(attributes{"omptel.core_wait.duration": int64(6000 * ms), "omptel.core_use.duration": int64(2000 * ms)}))))
	expect.Contains(t, words(brief.String()), "Findings (4 of 6) 1. starved")
}
