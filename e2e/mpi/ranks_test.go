package mpi_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

func TestTheExampleShowsItsSlowRankInEachStep(t *testing.T) {
	t.Parallel()
	const steps, slow = 2, 2
	underBoth(t, func(t *testing.T, mpi testkit.MPI) {
		all, result := collect(t, mpi.Run(t, ranks, jacobi(t, mpi), fmt.Sprint(steps)))
		if len(all.Traces()) != 1+steps || countLinks(all) != steps*2*(ranks-1) || len(result.Notices()) > 0 {
			t.Fatalf("want a trace for the start and each step, and every halo linked; got %v\n%v", all, result)
		}
		checkLinks(t, all, all)
		for _, stall := range all.Named("slow checkpoint") {
			trace := all.Traces()[stall.Trace]
			waits := trace.Named("MPI_Allreduce").Filter(func(s testkit.Span) bool { return s.End > (stall.Start+stall.End)/2 })
			if rankOf(stall) != slow || len(trace.Role(spans.RoleStep)) != ranks || len(waits) != ranks {
				t.Errorf("want every rank to wait for rank %d, got %v", slow, trace)
			}
		}
		regions := all.Operation("target").Filter(func(s testkit.Span) bool { return s.Attributes.Has(spans.KeyLine) })
		if len(all.Named("slow checkpoint")) != steps || len(regions) != steps*ranks {
			t.Errorf("want a stall and each rank's sweep, with its line, in each step; got %v", all)
		}
	})
}

func TestTheToolAloneJoinsTheRanksOfALaunchAndNoOthers(t *testing.T) {
	t.Parallel()
	underBoth(t, func(t *testing.T, mpi testkit.MPI) {
		seen := map[string]bool{}
		for range 2 {
			all, _ := collect(t, mpi.Launch(t, ranks, jacobi(t, mpi), "1", "9").Traced())
			traces := all.Operation("target").Traces()
			trace := slices.Collect(maps.Keys(traces))[0]
			if len(traces[trace]) != ranks || seen[trace] || len(calls(all)) > 0 {
				t.Errorf("want all ranks' regions in one new trace, got %v", traces)
			}
			seen[trace] = true
		}
	})
}

func TestOnlyChosenRanksAreTracedAndOneOfThemSpeaks(t *testing.T) {
	t.Parallel()
	all, result := collect(t, openMPI.Run(t, ranks, openMPI.Compile(t, ring), "1").Env("OMPTEL_RANKS=1-2", "OMPTEL_SPAN_RATE=fast"))
	if len(ofRank(all, 1))+len(ofRank(all, 2)) != len(all) || countLinks(ofRank(all, 2)) != 1 || countLinks(all) != 1 {
		t.Errorf("want ranks 1 and 2, and the one link between them; got %v", all)
	}
	checkLinks(t, all, all)
	checkOneNotice(t, result, "OMPTEL_SPAN_RATE")
}

func TestARankThatIsKilledShowsTheCallThatItWasIn(t *testing.T) {
	t.Parallel()
	underBoth(t, func(t *testing.T, mpi testkit.MPI) {
		collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
		mpi.Run(t, 1, mpi.Compile(t, ring), "0", "die").To(collector).Run()
		testkit.CheckRules(t, collector.Spans(), testkit.Rules{})
		last := collector.Spans().Named("MPI_Recv").Only(t)
		if !last.Failed || last.Attributes[spans.KeyIncomplete] != true || last.Attributes.Int(spans.KeyMPITag) != 7 {
			t.Errorf("got %+v", last)
		}
	})
}

func TestFoldedCallsAddUp(t *testing.T) {
	t.Parallel()
	const rounds = 100_000
	all, _ := collect(t, openMPI.Run(t, 1, openMPI.Compile(t, ring), fmt.Sprint(rounds)))
	for _, function := range []string{"MPI_Send", "MPI_Recv"} {
		var count, bytes int64
		sent := all.With(spans.KeyMPIOperation, function)
		for _, s := range sent {
			count += max(s.Attributes.Int(spans.KeyFoldedCount), 1)
			bytes += s.Attributes.Int(spans.KeyMPIBytes)
		}
		if count != rounds || bytes != 8*rounds || len(sent) == rounds {
			t.Errorf("%s: %d spans stand for %d calls and %d bytes", function, len(sent), count, bytes)
		}
	}
}

func TestTwoGroupsOfRanksKeepTheTraceRulesWithoutTalking(t *testing.T) {
	t.Parallel()
	testManyRanks(t, 128)
}

func TestMatrixManyRanksKeepTheTraceRulesWithoutTalking(t *testing.T) { testManyRanks(t, 256) }

func testManyRanks(t *testing.T, size int) {
	const atOnce, steps, regions, traceSpans = 4, 2, 10, 1000
	program := testkit.Compile(t, "testdata/rank.c")
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	var running []*testkit.Process
	for rank := range size {
		running = append(running, testkit.Command(t, program).Traced().To(collector).Env(
			fmt.Sprint("OMPI_COMM_WORLD_RANK=", rank), fmt.Sprint("OMPI_COMM_WORLD_SIZE=", size), "PMIX_NAMESPACE=1",
			fmt.Sprint("OMPTEL_TRACE_SPANS=", traceSpans)).Start())
		if len(running) < atOnce {
			continue
		}
		for _, process := range running {
			if result := process.Wait(); result.ExitCode != 0 || strings.TrimSpace(result.Stderr) != "" {
				t.Fatal(result)
			}
		}
		running = nil
	}

	all := collector.Spans()
	testkit.CheckRules(t, all, testkit.Rules{TraceSpans: traceSpans})
	want := testkit.Total{Count: int64(size) * steps * regions, Bytes: int64(size) * steps * regions * 4}
	if got := all.Totals()["transfer_to_device"]; got != want || len(all.Role(spans.RoleContinuation)) == 0 {
		t.Errorf("got %+v, want %+v, and some of it past the ranks' quotas", got, want)
	}
	for trace, roots := range all.Role(spans.RoleStep).Traces() {
		group := roots.Filter(func(s testkit.Span) bool { return rankOf(s)/64 == rankOf(roots[0])/64 })
		if len(roots) != 64 || len(group) != 64 {
			t.Errorf("trace %s holds the steps of %d ranks, %d of them of one group", trace, len(roots), len(group))
		}
	}
	if got := len(all.Role(spans.RoleStep)); got != size*steps {
		t.Errorf("got %d step spans", got)
	}
}
