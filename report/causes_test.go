package report_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/testkit/expect"
)

// job makes up a run of steps. In each, a rank runs a kernel on line 10 and then host code, passes a
// message round a ring on line 20, and meets the others on line 30.
type job struct {
	ranks, steps int
	// kernel and host give what a rank takes beyond the usual 10 ms for each. Steps count from 1.
	kernel, host func(rank, step int) time.Duration
	// jitter is the most that chance adds to each of the two.
	jitter time.Duration
	// ending has a rank's attributes for its process span.
	ending func(rank int) attributes
}

func (j job) traces() []*trace {
	random := rand.New(rand.NewPCG(3, 4))
	length := func(extra func(int, int) time.Duration, rank, step int) time.Duration {
		usual := 10*ms + time.Duration(random.Int64N(int64(j.jitter)+1))
		if extra == nil {
			return usual
		}
		return usual + extra(rank, step)
	}
	var ranks []*profiledTrace
	call := func(rank int, name string, at int, until time.Duration, set attributes) {
		tr := ranks[rank]
		tr.call(name, at, until-tr.now)
		for key, value := range set {
			_ = tr.spans.At(tr.spans.Len() - 1).Attributes().PutEmpty(key).FromRaw(value) // Tests give plain values.
		}
	}
	for rank := range j.ranks {
		ranks = append(ranks, profiled(newTrace("run", int64(rank))))
		call(rank, "MPI_Init", 1, ms, nil)
	}
	for step := 1; step <= j.steps; step++ {
		start, last, meeting := ranks[0].now, time.Duration(0), fmt.Sprintf("%016x", random.Uint64())
		var ready []time.Duration
		var messages []string
		for rank, tr := range ranks {
			tr.step()
			tr.kernel(10, length(j.kernel, rank, step))
			tr.now += length(j.host, rank, step)
			ready, last, messages = append(ready, tr.now), max(last, tr.now), append(messages, fmt.Sprintf("%016x", random.Uint64()))
		}
		for rank := range ranks {
			from := (rank + j.ranks - 1) % j.ranks
			call(rank, "MPI_Sendrecv", 20, max(ready[rank], ready[from])+µs,
				attributes{"mpi.peer": (rank + 1) % j.ranks, "mpi.message.id": messages[rank], "mpi.message.ids": []any{messages[from]}})
			call(rank, "MPI_Barrier", 30, last+2*µs,
				attributes{"mpi.collective.id": meeting, "mpi.collective.size": j.ranks, "mpi.collective.work": int64(ready[rank] - start)})
		}
	}
	var traces []*trace
	for rank, tr := range ranks {
		call(rank, "MPI_Finalize", 40, tr.now+ms, nil)
		var ending attributes
		if j.ending != nil {
			ending = j.ending(rank)
		}
		traces = append(traces, tr.finish(ending))
	}
	return traces
}

// slow delays one rank in some steps, or every rank if that is -1.
func slow(rank int, by time.Duration, when func(step int) bool) func(int, int) time.Duration {
	return func(r, step int) time.Duration {
		if (r == rank || rank < 0) && when(step) {
			return by
		}
		return 0
	}
}

func always(int) bool { return true }
func between(first, last int) func(int) bool {
	return func(step int) bool { return step >= first && step <= last }
}
func every(period int) func(int) bool { return func(step int) bool { return step%period == 0 } }

func inTurn(ranks int, by time.Duration) func(int, int) time.Duration {
	return func(rank, step int) time.Duration { return slow(step%ranks, by, always)(rank, step) }
}

// headings gives each finding's kind, place and ranks.
func headings(findings []report.Finding) (all []string) {
	for _, f := range findings {
		place := fmt.Sprint("line ", f.Line)
		if f.After != nil {
			place = "after " + place
		}
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s %s %s", f.Kind, place, f.Whom)))
	}
	return all
}

func nearly(t *testing.T, what string, got report.Duration, want time.Duration) {
	t.Helper()
	if off := time.Duration(got) - want; 20*max(off, -off) > want {
		t.Errorf("%s is %v, which is not within 5%% of %v", what, time.Duration(got), want)
	}
}

func TestWaitingIsPutDownToItsCause(t *testing.T) {
	for name, c := range map[string]struct {
		job
		want   []string
		saving time.Duration
		words  string
	}{
		"even ranks": {job: job{ranks: 4, steps: 40}},
		"a slow kernel": {
			job{ranks: 4, steps: 40, kernel: slow(2, 10*ms, always)}, []string{"imbalance line 10 on rank 2"}, 300 * ms,
			"The other ranks wait in MPI_Sendrecv at app.c:20, because the MPI_Sendrecv at app.c:20 begins late.",
		},
		"slow host code": {
			job{ranks: 4, steps: 40, host: slow(3, 10*ms, always)}, []string{"imbalance after line 10 on rank 3"}, 300 * ms,
			"Rank 3 takes 40",
		},
		"a rank that is too little slower to matter makes no sender late": {job: job{ranks: 2, steps: 100, kernel: slow(1, 1800*µs, always)}},
		"too little work for one": {
			job{ranks: 4, steps: 40, kernel: slow(1, -8*ms, always)}, []string{"imbalance line 10 that leaves rank 1 waiting"}, 80 * ms,
			"too little work for rank 1",
		},
		"each rank in turn": {
			job{ranks: 4, steps: 40, kernel: inTurn(4, 10*ms)}, []string{"imbalance line 10"}, 300 * ms, "changes from step to step",
		},
		"every third step": {
			job{ranks: 2, steps: 60, host: slow(0, 30*ms, every(3))}, []string{"imbalance after line 10 on rank 0"}, 300 * ms, "waiting for rank 0",
		},
		"a stall in three steps": {
			job{ranks: 2, steps: 200, host: slow(1, 400*ms, between(20, 22))}, []string{"incident after line 10 on rank 1 in steps 20 to 22"}, 1200 * ms,
			"In 3 of 200 steps, rank 1 took up to 400 ms longer than usual in host code between the kernel at app.c:10 and the MPI_Sendrecv at app.c:20",
		},
		"two causes on one rank": {
			job{ranks: 4, steps: 200, host: slow(1, 200*ms, between(20, 22)), kernel: slow(1, 100*ms, between(41, 43))},
			[]string{"incident after line 10 on rank 1 in steps 20 to 22", "incident line 10 on rank 1 in steps 41 to 43"}, 900 * ms, "The other ranks wait in",
		},
		"two causes that matter only together": {
			job{ranks: 4, steps: 200, host: slow(1, 60*ms, between(20, 22)), kernel: slow(2, 50*ms, between(41, 43))},
			[]string{"incident after line 10 on rank 1 in steps 20 to 22", "incident line 10 on rank 2 in steps 41 to 43"}, 330 * ms, "",
		},
		"a stall that costs little": {job: job{ranks: 4, steps: 200, host: slow(1, 50*ms, between(20, 22))}},
		"a stall beside an imbalance": {
			job{ranks: 4, steps: 100, host: slow(1, 2000*ms, between(7, 7)), kernel: slow(1, 10*ms, always)},
			[]string{"incident after line 10 on rank 1 in step 7", "imbalance line 10 on rank 1"}, 2750 * ms, "",
		},
		"many ranks stall in one step": {
			job{ranks: 32, steps: 20, host: func(rank, step int) time.Duration { return slow(0, 300*ms, between(9, 9))(rank/12, step) }},
			[]string{"incident after line 10 on ranks 0-11 in step 9"}, 300 * ms, "",
		},
		"more stalls than a profile lists": {
			job{ranks: 2, steps: 3000, host: slow(0, 100*ms, every(10))}, []string{"incident after line 10 on rank 0 in steps"}, 30 * time.Second,
			"In 300 of 3,000 steps",
		},
		"all ranks write output":            {job: job{ranks: 4, steps: 200, host: slow(-1, 400*ms, every(50))}},
		"all ranks write output very often": {job: job{ranks: 2, steps: 3000, host: slow(-1, 100*ms, every(10))}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.jitter = 100 * µs
			run := reportOf(t, c.traces()...).Runs[0]
			got := headings(run.Findings)
			for i := range min(len(got), len(c.want)) {
				if strings.HasSuffix(c.want[i], "in steps") { // Jitter decides which of them are listed.
					got[i] = got[i][:min(len(got[i]), len(c.want[i]))]
				}
			}
			expect.Equal(t, "findings", got, c.want)
			if nearly(t, "the saving", run.Saving, c.saving); len(run.Findings) > 0 {
				expect.Contains(t, run.Findings[0].Evidence, c.words)
			}
		})
	}
}

func TestEverySlowStepIsListed(t *testing.T) {
	traces := job{ranks: 2, steps: 200, host: slow(1, 50*ms, every(10))}.traces()
	r := reportOf(t, traces...)
	steps := r.Runs[0].Steps
	expect.Equal(t, "slow steps", []any{steps.SlowCount, len(steps.Slow), len(r.Findings[0].Steps)}, []any{int64(20), 20, 20})
	for top, want := range map[int]int{0: 20, 5: 5} {
		_, table, _ := strings.Cut(textOf(t, r, top), "The slowest steps")
		expect.Equal(t, fmt.Sprint("rows with --top ", top), strings.Count(table, "50.0 ms more"), want)
	}
	expect.Contains(t, wordsOf(t, traces...), "on rank 1 in steps 10, 20, 30, 40 and 16 more")
}

func onCores(wait, use time.Duration, allowed string, more attributes) func(int) attributes {
	return func(rank int) attributes {
		set := attributes{
			"omptel.core_wait.duration": int64(wait), "omptel.core_use.duration": int64(use), "omptel.cores.busy_threads": 1,
			"omptel.cores.allowed": strings.ReplaceAll(allowed, "RANK", fmt.Sprint(rank)), "omptel.cores.online": "0-15", "omptel.launcher": "Open MPI",
		}
		for key, value := range more {
			set[key] = value
		}
		return set
	}
}

func TestALackOfCoresComesFirstAndReplacesWhatItExplains(t *testing.T) {
	// The ranks take turns at being late, for a run of 6 s.
	const s = time.Second
	for name, c := range map[string]struct {
		ending func(int) attributes
		words  []string
	}{
		"three ranks on one core": {
			onCores(4*s, 2*s, "0", nil),
			[]string{"3 processes share 1 core: the affinity mask allows core 0, and the node has 16 cores.", "`mpirun --map-by slot:PE=1 --bind-to core`"},
		},
		"a node that is too small": {onCores(4*s, 2*s, "0", attributes{"omptel.cores.online": "0"}), []string{"Start at most 1 process on this node"}},
		"threads on their rank's core": {
			onCores(4*s, 2*s, "RANK", attributes{"omptel.cores.busy_threads": 4, "omptel.launcher": "Slurm"}),
			[]string{"Its 4 busy threads share 1 core", "`srun --cpus-per-task=4 --cpu-bind=cores`", "`OMP_NUM_THREADS=1`"},
		},
		"a cgroup's limit": {
			onCores(4*s, 2*s, "0-15", attributes{"omptel.cores.limit": 1500, "omptel.cores.throttled.duration": int64(9 * s)}),
			[]string{"Its cgroup may use the time of only 1.5 cores", "`docker run --cpus`"},
		},
		"other programs": {onCores(4*s, 2*s, "0-15", attributes{"omptel.cores.limit": 8000}), []string{"some other program used those cores"}},
		"an older file":  {func(int) attributes { return attributes{"omptel.core_wait.duration": int64(4 * s)} }, []string{"do not say which cores"}},
	} {
		traces := job{ranks: 3, steps: 100, kernel: inTurn(3, 40*ms), ending: c.ending}.traces()
		run := reportOf(t, traces...).Runs[0]
		expect.Equal(t, name, headings(run.Findings), []string{"starved line 0 of cores"})
		expect.Equal(t, name+", the wait", run.CoreWait, report.Duration(4*s))
		expect.Contains(t, wordsOf(t, traces...), append(c.words, "Try first: give the program more cores", "had no core for 4.00 s of its 6.00 s", "can also make ranks wait")...)
	}
}

func TestALackOfCoresComesBeforeALargerSaving(t *testing.T) {
	tr := single().with(format2)
	tr.launch(1, 4*time.Second)
	tr.found("repeated_mapping", 7, 1, 20, attributes{"omptel.finding.duration": int64(3 * time.Second)})
	tr.end(onCores(2*time.Second, 2*time.Second, "0", attributes{"omptel.cores.busy_threads": 2, "omptel.launcher": ""})(0))
	expect.Equal(t, "findings", headings(reportOf(t, tr).Findings), []string{"starved line 0 of cores", "repeated_mapping line 7"})
	expect.Contains(t, wordsOf(t, tr), "1. starved of cores", "Widen the affinity mask", "2. repeated mapping")
}

func TestWaitingForACoreThatCostsNothingExcusesNothing(t *testing.T) {
	const s = time.Second
	spinning := func(rank int) attributes { // Only the ranks that wait in MPI crowd one another.
		if rank == 2 {
			return onCores(10*ms, 6*s, "0-1", nil)(rank)
		}
		return onCores(3*s, 3*s, "0-1", nil)(rank)
	}
	run := reportOf(t, job{ranks: 4, steps: 100, kernel: slow(2, 40*ms, always), ending: spinning}.traces()...).Runs[0]
	expect.Equal(t, "beside a slow rank", headings(run.Findings), []string{"imbalance line 10 on rank 2"})

	run = reportOf(t, job{ranks: 4, steps: 100, kernel: inTurn(4, 10*ms), ending: onCores(400*ms, 350*ms, "0-1", nil)}.traces()...).Runs[0]
	expect.Equal(t, "where the work needs no core", headings(run.Findings), []string{"imbalance line 10"})
}

func TestABriefLackOfCoresIsOnlyANote(t *testing.T) {
	run := reportOf(t, job{ranks: 2, steps: 10, kernel: slow(1, 15*ms, always), ending: onCores(150*ms, 200*ms, "0-1", nil)}.traces()...).Runs[0]
	expect.Equal(t, "findings", headings(run.Findings), nil)
	expect.Contains(t, strings.Join(run.Notes, " "), "waited 150 ms for a core")
}

func TestASendThatIsLateThoughTheWorkIsEven(t *testing.T) {
	for late, want := range map[bool][]string{true: {"late_sender line 100"}, false: nil} {
		w := newWorld(4)
		for range 16 {
			if late {
				w.compute(0, 40*ms)
			}
			w.send(0, 1)
			for rank := range 4 {
				if rank > 0 || !late {
					w.compute(rank, 40*ms)
				}
			}
			w.barrier()
		}
		run := w.end(t)
		if expect.Equal(t, "findings", headings(run.Findings), want); late {
			nearly(t, "the saving", run.Saving, 640*ms)
			expect.Contains(t, run.Findings[0].Evidence, "rank 1, which mostly waited for rank 0")
		}
	}
}

func TestTheRankThatOthersWaitForInTheNextStepIsTheCauseOfBoth(t *testing.T) {
	var ranks []*trace
	for rank := range int64(2) {
		tr := profiled(newTrace("run", rank))
		for step := 1; step <= 20; step++ {
			tr.step()
			tr.call("MPI_Barrier", 5, ms+slow(0, 2*time.Second, between(8, 8))(int(rank), step))
			tr.kernel(9, 100*ms+slow(1, 2*time.Second, between(7, 7))(int(rank), step))
		}
		ranks = append(ranks, tr.finish())
	}
	run := reportOf(t, ranks...).Runs[0]
	for _, step := range run.Steps.Slow[:2] {
		cause := step.Different[0]
		expect.Equal(t, fmt.Sprint("the cause of step ", step.Step), []int64{cause.Line, *cause.Rank, cause.Step}, []int64{9, 1, 7})
	}
	expect.Equal(t, "findings", headings(run.Findings), []string{"incident line 9 on rank 1 in step 7"})
}

func TestALateSenderIsEstimatedFromTheStepsThatWereKept(t *testing.T) {
	w := newWorld(2)
	for range 8 {
		w.compute(0, 40*ms)
		w.send(0, 1)
		w.compute(1, 40*ms)
		w.barrier()
	}
	// The same again, as sums.
	folded := attributes{"omptel.folded.count": 8, "omptel.folded.duration": int64(320 * ms)}
	for rank, call := range []struct {
		name string
		line int
	}{{"MPI_Barrier", 50}, {"MPI_Recv", 201}} {
		w.compute(rank, 320*ms)
		w.call(rank, call.name, w.ranks[rank].now+320*ms, line(call.line), folded)
	}
	run := w.end(t)
	expect.Equal(t, "findings", headings(run.Findings), []string{"late_sender line 100"})
	expect.Equal(t, "estimated", run.Findings[0].Estimated, true)
	nearly(t, "the saving", run.Saving, 640*ms)
}

func TestAStallThatNeedsNoCoreIsNotPutDownToCores(t *testing.T) {
	ending := func(rank int) attributes { // Both want a core only while they spin in MPI.
		return onCores([]time.Duration{3 * time.Second, 2 * time.Second}[rank], time.Second, "0-1", nil)(rank)
	}
	j := job{ranks: 2, steps: 200, kernel: inTurn(2, 30*ms), host: slow(1, 800*ms, between(20, 22)), ending: ending}
	expect.Contains(t, strings.Join(headings(reportOf(t, j.traces()...).Runs[0].Findings), "; "), "incident after line 10 on rank 1 in steps 20 to 22")
}

func TestTheStarvedLaunchesOfAScriptAreOneFinding(t *testing.T) {
	var launches []*trace
	for i, wait := range []time.Duration{1400 * ms, 2000 * ms, 1400 * ms} {
		tr := newTrace(fmt.Sprint("launch", i), 0).with(format2)
		tr.operation("submit", µs)
		tr.now += 5 * time.Second
		launches = append(launches, tr.end(attributes{"omptel.core_wait.duration": int64(wait), "omptel.core_use.duration": int64(2 * time.Second)}))
	}
	builder := report.NewBuilder()
	builder.AsOneRun = true
	_, err := read(save(t, launches...), builder.Add)
	must(t, err)
	found := builder.Report().Runs[0].Findings
	if len(found) != 1 {
		t.Fatalf("want one finding, got %+v", found)
	}
	expect.Equal(t, "saving", found[0].Saving, report.Duration(4800*ms))
	expect.Contains(t, found[0].Evidence, "3 of the runs waited for cores", "had no core for 2.00 s")
}
