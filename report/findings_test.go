package report_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/testkit/expect"
)

func briefly(findings []report.Finding) []string {
	var brief []string
	for _, f := range findings {
		brief = append(brief, fmt.Sprintf("%s line %d %s: %d, %d B", f.Kind, f.Line, f.Variable, f.Count, f.Bytes))
	}
	return brief
}

func (tr *trace) resident() { tr.move("alloc", 1, "grid", 1<<20, false) }

func (tr *trace) updates(times, at int) {
	for range times {
		tr.move("transfer_to_device", at, "x", 8, false)
	}
}

// iterate runs kernels on a resident grid, and after each round of them fetches some evenly spaced pieces.
func (tr *trace) iterate(rounds, kernels, pieces, bytes, stride int) {
	tr.resident()
	for round := range rounds {
		for range kernels {
			tr.launch(8, µs)
		}
		for piece := range pieces {
			tr.update(9, "u", (round*pieces+piece)*stride, bytes)
		}
	}
}

func TestFindingsInferredFromFormat1(t *testing.T) {
	for name, test := range map[string]struct {
		program func(*trace)
		want    []string
	}{
		"an array mapped in a loop": {
			func(tr *trace) { tr.mapLoop(200, 7, "u", 400_000) },
			[]string{"repeated_mapping line 7 u: 200, 160000000 B"},
		},
		"an array mapped a few times": {func(tr *trace) { tr.mapLoop(10, 7, "u", 400_000) }, nil},
		"a modest array mapped very often is one finding": {
			func(tr *trace) { tr.mapLoop(1000, 7, "u", 2000) },
			[]string{"repeated_mapping line 7 u: 1000, 4000000 B"},
		},
		"enter and exit data are one finding": {
			func(tr *trace) {
				for i := range 20 {
					tr.move("alloc", 5, "u", 4000, i > 0)
					tr.move("transfer_to_device", 5, "u", 4000, i > 0)
					tr.move("transfer_from_device", 9, "u", 4000, i > 0)
					tr.move("delete", 9, "u", 4000, i > 0)
				}
			},
			[]string{"repeated_mapping line 5 u: 20, 160000 B"},
		},
		"later lines spell the section differently": {
			func(tr *trace) {
				for i := range 20 {
					tr.move("alloc", 4, "u[0:n]", 4000, i > 0)
					tr.move("alloc", 5, "scratch[0:n]", 4000, i > 0)
					tr.move("transfer_to_device", 6, "u[:n/2]", 2000, i > 0)
				}
			},
			[]string{"repeated_mapping line 4 u[0:n]: 20, 40000 B"},
		},
		"later lines swap the names": {
			func(tr *trace) {
				for i := range int64(20) {
					tr.move("alloc", 5, "a", 4000, i > 0).Attributes().PutInt("omp.allocation.id", 2*i+1)
					tr.move("alloc", 5, "b", 4000, i > 0).Attributes().PutInt("omp.allocation.id", 2*i+2)
					tr.move("transfer_from_device", 9, "a", 4000, i > 0).Attributes().PutInt("omp.allocation.id", 2*i+2)
				}
			},
			[]string{"repeated_mapping line 5 b: 20, 80000 B"},
		},
		"the copies of another mapping are not added": {
			func(tr *trace) {
				for i := range 20 {
					tr.move("alloc", 4, "small", 100, i > 0)
					tr.move("alloc", 5, "scratch", 4000, i > 0)
					tr.move("transfer_to_device", 6, "renamed", 100, i > 0)
					tr.move("transfer_to_device", 7, "resident", 4000, false)
				}
			}, nil,
		},
		"two kernels map one array": {
			func(tr *trace) { tr.mapLoop(21, 7, "chunk", 4000); tr.mapChunks(20, 9, 4000, true) },
			[]string{"repeated_mapping line 7 chunk: 21, 168000 B", "repeated_mapping line 9 chunk: 20, 160000 B"},
		},
		"a different chunk each time": {func(tr *trace) { tr.mapChunks(64, 7, 400_000, false) }, nil},
		"two passes over chunks": {
			func(tr *trace) { tr.mapChunks(64, 7, 400_000, false); tr.mapChunks(64, 7, 400_000, true) }, nil,
		},
		"two passes over chunks, on two lines": {
			func(tr *trace) { tr.mapChunks(64, 7, 400_000, false); tr.mapChunks(64, 9, 400_000, true) }, nil,
		},
		"eleven passes over chunks": {
			func(tr *trace) { tr.mapChunks(4, 7, 4000, false); tr.mapChunks(40, 7, 4000, true) },
			[]string{"repeated_mapping line 7 chunk: 44, 352000 B"},
		},
		"a reduction variable of a solver": {func(tr *trace) { tr.resident(); tr.mapLoop(2000, 7, "sum", 8) }, nil},
		"a scalar and nothing to compute on": {
			func(tr *trace) { tr.mapLoop(2000, 7, "x", 8) },
			[]string{"small_transfers line 7 x: 4000, 32000 B"},
		},
		"a reduction array of a solver": {func(tr *trace) { tr.resident(); tr.mapLoop(2000, 7, "sums", 128) }, nil},
		"another tiny piece mapped for each kernel": {
			func(tr *trace) { tr.resident(); tr.mapChunks(2000, 7, 128, false) },
			[]string{"small_transfers line 7 chunk: 4000, 512000 B"},
		},
		"six faces of a halo":        {func(tr *trace) { tr.iterate(500, 1, 6, 3200, 3200) }, nil},
		"both ends of a rod":         {func(tr *trace) { tr.iterate(1000, 1, 2, 8, 8000) }, nil},
		"a residual":                 {func(tr *trace) { tr.iterate(2000, 1, 1, 8, 0) }, nil},
		"a history of the residuals": {func(tr *trace) { tr.iterate(2000, 1, 1, 8, 8) }, nil},
		"a hundred rows, one by one": {
			func(tr *trace) { tr.iterate(10, 1, 100, 800, 800) },
			[]string{"small_transfers line 9 u: 1000, 800000 B"},
		},
		"cell by cell after many kernels": {
			func(tr *trace) { tr.iterate(4, 200, 500, 8, 8) },
			[]string{"small_transfers line 9 u: 2000, 16000 B"},
		},
		"a kernel for each element": {
			func(tr *trace) {
				tr.move("alloc", 1, "u", 16000, false)
				for k := range 2000 {
					tr.launch(8, µs)
					tr.update(9, "u", 8*k, 8)
				}
			},
			[]string{"small_transfers line 9 u: 2000, 16000 B"},
		},
		"one update for each kernel": {
			func(tr *trace) {
				tr.resident()
				for range 2000 {
					tr.launch(8, µs)
					tr.updates(1, 9)
				}
			}, nil,
		},
		"many updates before many kernels": {
			func(tr *trace) {
				tr.resident()
				tr.updates(2000, 4)
				tr.now += µs
				for range 2000 {
					tr.launch(8, µs)
				}
			},
			[]string{"small_transfers line 4 x: 2000, 16000 B"},
		},
		"a few hundred updates": {func(tr *trace) { tr.updates(999, 4) }, nil},
		"the costliest first": {
			func(tr *trace) {
				tr.next("leak", 0, line(2), attributes{"omptel.role": "leak", "omp.variable": "w", "omptel.leak.count": 2, "omptel.leak.bytes": 64})
				tr.mapLoop(20, 7, "u", 4000)
				tr.updates(1000, 9)
			},
			[]string{"small_transfers line 9 x: 1000, 8000 B", "repeated_mapping line 7 u: 20, 160000 B", "leak line 2 w: 2, 64 B"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tr := single()
			test.program(tr)
			expect.Equal(t, "findings", briefly(reportOf(t, tr.end()).Findings), test.want)
		})
	}
}

func TestAProcessThatFailedHasNoLeak(t *testing.T) {
	for code, want := range [][]string{{"leak line 2 w: 1, 64 B"}, nil} {
		tr := single()
		tr.next("leak", 0, line(2), attributes{"omptel.role": "leak", "omp.variable": "w", "omptel.leak.count": 1, "omptel.leak.bytes": 64})
		r := reportOf(t, tr.end(attributes{"process.exit.code": code}))
		expect.Equal(t, "findings", briefly(r.Findings), want)
		if code != 0 {
			expect.Contains(t, r.Runs[0].Notes[0], "status 1, so it was not checked for leaks")
		}
	}
}

func TestRanksAreJudgedAloneAndSummed(t *testing.T) {
	var ranks []*trace
	for rank := range int64(4) {
		tr := newTrace("run", rank)
		tr.mapLoop(5, 3, "seldom", 4000)
		tr.mapLoop(20, 7, "often", 4000)
		ranks = append(ranks, tr.end())
	}
	findings := reportOf(t, ranks...).Findings
	expect.Equal(t, "findings", briefly(findings), []string{"repeated_mapping line 7 often: 80, 640000 B"})
	expect.Equal(t, "processes", findings[0].Processes, 4)
}

// lockstep gives each rank a kernel of the given length, and lets it wait for the longest.
func lockstep(longest time.Duration, work ...time.Duration) []*trace {
	var ranks []*trace
	for rank, length := range work {
		tr := newTrace("run", int64(rank))
		tr.mpi("MPI_Init", time.Duration(len(work)-rank)*time.Second)
		tr.now = time.Duration(len(work)) * time.Second
		tr.region("target", 30, func() { tr.launch(30, length) })
		tr.mpi("MPI_Allreduce", longest-length+ms)
		ranks = append(ranks, tr)
	}
	return ranks
}

func TestImbalance(t *testing.T) {
	const s = time.Second
	findings := reportOf(t, lockstep(9*s, 3*s, 3*s, 9*s, 3*s)...).Findings
	expect.Equal(t, "findings", briefly(findings), []string{"imbalance line 30 : 3, 0 B"})
	expect.Equal(t, "slow rank", *findings[0].Rank, 2)
	expect.Equal(t, "time lost by the others", findings[0].Time, report.Duration(18*s))

	crashed := lockstep(9*s, 3*s, 3*s, 3*s)
	early := newTrace("run", 3)
	early.mpi("MPI_Allreduce", ms)
	for name, ranks := range map[string][]*trace{
		"nearly even":                  lockstep(10*s, 9*s, 9*s, 10*s, 9*s),
		"too short to matter":          lockstep(9*ms, 3*ms, 9*ms),
		"one rank only hands out work": lockstep(9*s, 0, 9*s, 9*s, 9*s),
		"one rank":                     lockstep(9*s, s),
		"one rank's trace stops early": append(crashed, early),
	} {
		expect.Equal(t, name, briefly(reportOf(t, ranks...).Findings), nil)
	}
}

func TestImbalanceOnTheHostNamesTheApplicationSpan(t *testing.T) {
	slow, waiting := newTrace("run", 0), newTrace("run", 1)
	slow.next("checkpoint", time.Second, attributes{"omptel.role": "application"})
	slow.mpi("MPI_Barrier", ms, line(12))
	waiting.mpi("MPI_Barrier", time.Second+ms, line(12))
	waiting.now += 2 * time.Second // work after the last call changes nothing
	findings := reportOf(t, slow.end(), waiting.end()).Findings
	expect.Equal(t, "findings", briefly(findings), []string{"imbalance line 12 : 1, 0 B"})
	expect.Contains(t, findings[0].Evidence, "MPI_Barrier", `rank 0 takes 1.00 s longer in "checkpoint"`)
}
