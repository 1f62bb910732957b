package report_test

import (
	"fmt"
	"strings"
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

func TestFormat1HoldsNoFindingsAndSaysSo(t *testing.T) {
	ranks := lockstep(9*time.Second, 3*time.Second, 9*time.Second)
	for _, tr := range ranks {
		for range 200 {
			tr.mapLoop(1, 7, "u", 400_000)
		}
		tr.with(attributes{"omptel.format": 1})
	}
	run := reportOf(t, ranks...).Runs[0]
	expect.Equal(t, "findings", briefly(run.Findings), nil)
	expect.Equal(t, "copies", run.Total.ToDevice.Count, 400)
	expect.Contains(t, strings.Join(run.Notes, " "), "hold no findings")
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

// lockstep gives each rank a kernel of the given length, and lets it wait for the longest.
func lockstep(longest time.Duration, work ...time.Duration) []*trace {
	var ranks []*trace
	for rank, length := range work {
		tr := newTrace("run", int64(rank)).with(format2)
		tr.now = time.Duration(rank) * time.Second
		tr.mpi("MPI_Init", time.Duration(len(work)-rank)*time.Second)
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
	early := newTrace("run", 3).with(format2)
	early.mpi("MPI_Allreduce", ms)
	for name, ranks := range map[string][]*trace{
		"nearly even":                  lockstep(20*s, 19*s, 19*s, 20*s, 19*s),
		"too short to matter":          lockstep(9*ms, 3*ms, 9*ms),
		"one rank":                     lockstep(9*s, s),
		"one rank's trace stops early": append(crashed, early),
	} {
		expect.Equal(t, name, briefly(reportOf(t, ranks...).Findings), nil)
	}
}

func TestImbalanceOnTheHostNamesTheApplicationSpan(t *testing.T) {
	slow, waiting := profiled(newTrace("run", 0)), profiled(newTrace("run", 1))
	slow.call("MPI_Init", 1, ms)
	slow.next("checkpoint", time.Second, attributes{"omptel.role": "application"})
	slow.call("MPI_Barrier", 12, ms)
	waiting.call("MPI_Init", 1, ms)
	waiting.call("MPI_Barrier", 12, time.Second+ms)
	findings := reportOf(t, slow.finish(), waiting.finish()).Findings
	expect.Equal(t, "findings", briefly(findings), []string{"imbalance line 1 : 1, 0 B"})
	expect.Contains(t, findings[0].Evidence, "Rank 0 takes 1.00 s longer in host code", `the MPI_Barrier at app.c:12, inside "checkpoint"`)
}
