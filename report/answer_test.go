package report_test

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/report"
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
			"Another 25.0% goes to kernels.", "Try first: speed that code up", "Kernels 200 ms 25.0%", "Host code 600 ms 75.0%", "600 ms 75.0% 10 between")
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
	expect.Contains(t, wordsOf(t, ranks...), "The run has taken 3.00 ms so far. Percentages refer to the mean time of a rank, which is 2.00 ms.")
	expect.Contains(t, wordsOf(t, script...), "The run has taken 10.0 ms so far. Percentages refer to the sum of its processes' times, which is 2.00 ms.")
}

func TestStartUpDoesNotHideTheLargestItem(t *testing.T) {
	tr := profiled(single())
	tr.call("MPI_Init", 1, 60*ms)
	tr.kernel(2, 40*ms)
	expect.Contains(t, wordsOf(t, tr.finish()), "Apart from start-up and exit, the largest item is 40.0 ms (40.0% of the run) in the kernel at app.c:2")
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
	expect.Contains(t, wordsOf(t, unevenRun(0, 300*ms, 1)...), "fix the "+inHost+", which", "1. "+inHost+" (a fix saves")
	expect.Contains(t, wordsOf(t, unevenRun(300*ms, 0, 1, 2)...), "fix the imbalance at app.c:2 that leaves rank 0 waiting,", "Rank 2 takes 300 ms longer")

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

func TestAHelperInARanksScriptChangesNoMean(t *testing.T) {
	var traces []*trace
	for rank := range int64(2) {
		helper := profiled(newTrace("run", rank).with(attributes{"service.name": "probe", "process.pid": rank}))
		helper.lastID += 1000
		helper.parallel(1, ms)
		solver := profiled(newTrace("run", rank).with(attributes{"service.name": "solver"}))
		solver.call("MPI_Init", 1, ms)
		for range 10 {
			solver.now += 100 * ms
			solver.call("MPI_Barrier", 2, 0)
		}
		traces = append(traces, helper.finish(), solver.finish())
	}
	run := reportOf(t, traces...).Runs[0]
	expect.Equal(t, "the run", []any{run.Service, run.Programs, run.Ranks()}, []any{"solver", []string{"solver", "probe"}, int64(2)})
	expect.Contains(t, wordsOf(t, traces...), "solver and probe =", "900 ms per rank", "Host code 1.00 s", "probe, rank 1", "--step app.c:2")
}

func TestTheFirstSentenceAndTheTableGiveTheSameShares(t *testing.T) {
	tr := profiled(single())
	tr.call("MPI_Init", 1, 100*ms)
	tr.call("MPI_Barrier", 2, 550*ms)
	tr.parallel(3, 100*ms)
	tr.now += 200 * ms
	tr.call("MPI_Finalize", 4, 50*ms)
	expect.Contains(t, wordsOf(t, tr.finish()), "goes to MPI (55.0%)", "MPI 550 ms 55.0%", "20.0% goes to host code", "Host code 200 ms 20.0%",
		"15.0% to start-up and exit", "Start-up and exit 150 ms 15.0%", "Parallel regions 100 ms 10.0%")
}

func TestThePartsAddUpToTheWallTime(t *testing.T) {
	for seed := range uint64(30) {
		random, tr := rand.New(rand.NewPCG(seed, 0)), profiled(single())
		for range 40 {
			length := time.Duration(1 + random.Int64N(int64(10*ms)))
			switch random.IntN(6) {
			case 0: // What follows is on another thread, and overlaps.
				tr.now = max(0, tr.now-length)
			case 1:
				tr.now += length
			case 2:
				tr.kernel(random.IntN(3), length)
			case 3:
				tr.parallel(4, length)
			default:
				tr.call([]string{"MPI_Recv", "MPI_Barrier", "MPI_Init"}[random.IntN(3)], 5, length)
			}
		}
		process := reportOf(t, tr.finish(attributes{"omptel.paused.duration": int64(seed%2) * int64(ms)})).Runs[0].Processes[0]
		var sum report.Duration
		for _, time := range process.Parts {
			sum += time
		}
		if sum != process.WallTime || slices.Min(process.Parts[:]) < 0 {
			t.Errorf("seed %d: the parts of %v are %v", seed, process.WallTime, process.Parts)
		}
	}
}

func TestAFileHasOneName(t *testing.T) {
	for names, want := range map[[2]string][]string{
		{"wave/wave.c", "/home/ada/wave/wave.c"}:    {"/home/ada/wave/wave.c"},
		{"../wave.c", "/home/ada/build/../wave.c"}:  {"/home/ada/build/../wave.c"},
		{"wave.c", "./wave.c"}:                      {"wave.c"},
		{"sound/wave.c", "/home/ada/light/wave.c"}:  {"/home/ada/light/wave.c", "sound/wave.c"},
		{"/light/wave.c", "/home/ada/light/wave.c"}: {"/home/ada/light/wave.c", "/light/wave.c"},
	} {
		tr, given := single().with(format2), attributes{"code.file.path": names[0]}
		tr.operation("submit", ms, line(7), given)
		tr.mpi("MPI_Barrier", ms, line(9), attributes{"code.file.path": names[1]})
		encoded, err := json.Marshal(reportOf(t, tr.found("repeated_mapping", 7, 1, 20, given).end()))
		must(t, err)
		var got []string
		for _, match := range regexp.MustCompile(`"file":"([^"]*)"`).FindAllSubmatch(encoded, -1) {
			got = append(got, string(match[1]))
		}
		slices.Sort(got)
		expect.Equal(t, names[0], slices.Compact(got), want)
	}
}

func TestManySitesGiveTheirAnswerInTheFirstScreen(t *testing.T) {
	var ranks []*trace
	for rank := range int64(4) {
		tr := profiled(newTrace("run", rank))
		tr.call("MPI_Init", 1, 200*ms)
		for at := 2; at < 152; at++ {
			if tr.kernel(at, ms); at == 97 {
				tr.kernel(at, time.Second)
			}
		}
		ranks = append(ranks, tr.finish())
	}
	screen := strings.Split(textOf(t, reportOf(t, ranks...), 10), "\n")[:12]
	expect.Contains(t, words(strings.Join(screen, " ")), "goes to kernels", "the kernel at app.c:97, in `main`", "Try first")
}

func TestAWaitFromASampleIsCalledAnEstimate(t *testing.T) {
	for _, sampled := range []bool{false, true} {
		tr := single().with(format2)
		tr.operation("parallel", ms, line(3), attributes{"omp.wait.duration": 100, "omp.wait.estimated": sampled})
		expect.Equal(t, "a note", strings.Contains(wordsOf(t, tr.end()), "estimated from a sample"), sampled)
	}
}

func TestTheAnswerTellsCopiesFromTheirKernel(t *testing.T) {
	tr := single()
	tr.region("target", 7, func() {
		for range 5 {
			tr.move("transfer_to_device", 7, "u", 1<<20, false)
		}
		tr.launch(7, time.Microsecond)
	})
	expect.Contains(t, wordsOf(t, tr.end()), "in the copies for the kernel at app.c:7")
}
