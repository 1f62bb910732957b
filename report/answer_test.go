package report_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/testkit/expect"
)

func wordsOf(t *testing.T, traces ...*trace) string {
	t.Helper()
	return words(textOf(t, reportOf(t, traces...), 0))
}

func TestTheAnswerCountsOverlappingThreadsOnce(t *testing.T) {
	for _, threads := range []int{4, 8} {
		tr := profiled(single())
		for range 10 {
			tr.kernel(5, 0)
			tr.now += 80 * ms
			for range threads {
				tr.now -= 20 * ms
				tr.kernel(9, 20*ms)
			}
		}
		expect.Contains(t, wordsOf(t, tr.finish()), "The run took 800 ms. Most of the time goes to host code (75.0%)",
			"Another 25.0% goes to kernels.", "Try first: speed that code up", "By the clock, 600 ms is outside", "600 ms 75.0% 10 between")
	}
}

func TestADeviceThatWorksBesideTheHostKeepsItsShare(t *testing.T) {
	tr := profiled(single())
	tr.kernel(9, ms)
	tr.at("kernel", 0, 90*ms, line(9), attributes{"omp.operation": "kernel", "omp.device.num": 0})
	tr.now = 100 * ms
	expect.Contains(t, wordsOf(t, tr.finish()), "Most of the time goes to kernels (90.0%)", "Another 10.0%")
}

func TestTheAnswerCountsUnknownTimeOnce(t *testing.T) {
	expect.Contains(t, wordsOf(t, idle(format2).end(attributes{"omptel.paused.duration": int64(7 * ms)})), "does not show (70.0%)")

	var ranks []*trace
	for rank := range int64(4) {
		tr := profiled(newTrace("run", rank))
		tr.kernel(1, 10*ms)
		tr.now += 80 * ms
		tr.kernel(2, 10*ms)
		ranks = append(ranks, tr.finish(attributes{"omptel.spans": 900 * (rank / 3)}))
	}
	expect.Contains(t, wordsOf(t, ranks...), "host code (60.0%)", "20.0% goes to kernels, and 20.0% to what the data does not show")
}

func TestTheAnswerNamesTheBaseOfItsShares(t *testing.T) {
	var ranks, script []*trace
	for i := range int64(2) {
		rank, process := newTrace("run", i), newTrace("run", saved.None).with(attributes{"process.pid": i})
		rank.launch(1, time.Duration(1+2*i)*ms)
		process.now, process.lastID = time.Duration(9*i)*ms, uint64(9*i)
		process.launch(1, ms)
		ranks, script = append(ranks, rank), append(script, process)
	}
	expect.Contains(t, wordsOf(t, ranks...), "The run took 3.00 ms. Shares are of a rank's mean time, 2.00 ms.")
	expect.Contains(t, wordsOf(t, script...), "The run took 10.0 ms. Shares are of the sum of its processes' times, 2.00 ms.")
}

func TestStartUpDoesNotHideTheLargestItem(t *testing.T) {
	tr := profiled(single())
	tr.call("MPI_Init", 1, 60*ms)
	tr.kernel(2, 40*ms)
	expect.Contains(t, wordsOf(t, tr.finish()), "Apart from start-up and exit, the largest item is 40.0 ms (40.0%) in the kernel at app.c:2")
}

func TestAStepHasOnlyWhatRunsInSteps(t *testing.T) {
	var ranks []*trace
	for rank := range int64(4) {
		tr := profiled(newTrace("run", rank))
		tr.call("MPI_Init", 1, 100*ms)
		for range 50 {
			tr.kernel(2, ms)
		}
		for range 10 {
			tr.step()
			if tr.parallel(3, 3*ms); rank == 0 {
				tr.call("MPI_Recv", 4, 8*ms)
			}
		}
		tr.mpi("MPI_Send", µs, line(9), attributes{"code.function.name": "other"})
		ranks = append(ranks, tr.finish())
	}
	bars := strings.NewReplacer("█", "")
	expect.Contains(t, words(bars.Replace(wordsOf(t, ranks...))), "main 200 ms - - 100.0% 5.00 ms", "25.0% - app.c:3", "15.0% 3.00 ms", "10.0% 2.00 ms")
}

// unevenRun has three ranks, of which the slow ones lose time in a kernel or in the host code after it.
func unevenRun(inKernel, inHost time.Duration, slow ...int64) (ranks []*trace) {
	for rank := range int64(3) {
		tr := profiled(newTrace("run", rank))
		tr.call("MPI_Init", 1, ms)
		if slices.Contains(slow, rank) {
			tr.kernel(2, 100*ms+inKernel)
			tr.now += ms + inHost
		} else {
			tr.kernel(2, 100*ms)
			tr.now += ms
		}
		tr.call("MPI_Barrier", 3, 103*ms+inKernel+inHost-tr.now)
		tr.call("MPI_Finalize", 4, ms)
		ranks = append(ranks, tr.finish())
	}
	return ranks
}

func TestAnImbalanceIsHeadedByItsCodeAndRanks(t *testing.T) {
	const inHost = "imbalance between the kernel at app.c:2 and the MPI_Barrier at app.c:3 on rank 1"
	expect.Contains(t, wordsOf(t, unevenRun(0, 300*ms, 1)...), "mend the "+inHost+", which", "1. "+inHost+" (saves")
	expect.Contains(t, wordsOf(t, unevenRun(300*ms, 0, 1, 2)...), "mend the imbalance at app.c:2 that leaves rank 0 waiting,", "Rank 2 takes 300 ms longer")

	for want, after := range [][]*trace{unevenRun(200*ms, 0, 1), unevenRun(0, 300*ms, 1), unevenRun(300*ms, 0, 2)} {
		c, _ := comparisonOf(t, unevenRun(300*ms, 0, 1), after)
		expect.Equal(t, "new and gone", []int{len(c.Findings.New), len(c.Findings.Gone)}, []int{min(1, want), min(1, want)})
	}
}

func TestACrashAmongSeveralProcessesNamesIt(t *testing.T) {
	crashed := idle(attributes{"process.pid": 7})
	crashed.lastID = 100
	expect.Contains(t, wordsOf(t, idle().end(), crashed.end(attributes{"omptel.exit.signal": "SIGSEGV"})),
		"Process 7 (app) died of SIGSEGV", "Process 7 (app) was ended by signal")
}
