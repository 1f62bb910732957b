package report_test

import (
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/testkit/expect"
)

func (tr *trace) numbered(role, key string, numbers ...int) *trace {
	for _, number := range numbers {
		tr.at(role, 0, µs, attributes{"omptel.role": role, key: number})
	}
	return tr
}

func (tr *trace) steps(numbers ...int) *trace { return tr.numbered("step", "omptel.step", numbers...) }
func (tr *trace) parts(numbers ...int) *trace {
	return tr.numbered("continuation", "omptel.part", numbers...)
}

// idle is a process of two traces that launches two kernels, and then is seen to do nothing.
func idle(resource ...attributes) *trace {
	tr := single()
	for _, set := range resource {
		tr.with(set)
	}
	tr.launch(3, ms).SetTraceID(pcommon.TraceID{2})
	tr.launch(3, ms)
	tr.now += 8 * ms
	return tr
}

func TestPartialDataIsSaidFirstAndItsTimeIsUnknown(t *testing.T) {
	for name, test := range map[string]struct {
		trace   *trace
		partial string
		says    string
	}{
		"no process span": {idle(format2), "process spans", "no process span"},
		"traces":          {idle(format2).end(attributes{"omptel.traces": 7, "omptel.spans": 900}), "traces", "7 traces, and the input has 2"},
		"spans":           {idle(format2).end(attributes{"omptel.traces": 2, "omptel.spans": 4}), "spans", "4 spans, and the input has 3"},
		"lost records":    {idle(format2).end(attributes{"omptel.lost.records": 4}), "spans", "lost some"},
		"sampled steps": {
			idle(format2).end(attributes{"omptel.steps": 10, "omptel.unsampled.steps": 7, "omptel.unsampled.count": 70}),
			"sampled steps", "10 steps, and the sampler dropped 7",
		},
		"sampled parents":       {idle(format2).end(attributes{"omptel.unsampled.count": 70}), "sampled steps", "70 events"},
		"MPI":                   {idle(format2).end(attributes{"omptel.untraced": []any{"mpi"}}), "MPI calls", "`omptel run`"},
		"offload":               {idle(format2).end(attributes{"omptel.untraced": []any{"offload"}}), "offload", "`omptel doctor`"},
		"format 1, a lost part": {idle().parts(1, 3).end(), "traces", "omptel.run.id=run"},
		"format 1, a lost step": {idle().steps(2, 5).end(), "sampled steps", "5 or more steps, and the input has 2"},
	} {
		t.Run(name, func(t *testing.T) {
			r := reportOf(t, test.trace)
			run := r.Runs[0]
			expect.Equal(t, "partial", run.Partial, []string{test.partial})
			expect.Contains(t, run.Notes[0], test.says)
			text := textOf(t, r, 0)
			head, _, _ := strings.Cut(text, "Wall time")
			expect.Contains(t, strings.Join(strings.Fields(head), " "), "Partial data", test.says)
			if run.HostTime != run.UnknownTime || strings.Contains(text, "Host code") || run.HostTime > 0 && !strings.Contains(text, "Unknown") {
				t.Errorf("%v of %v are unknown in:\n%s", run.UnknownTime, run.HostTime, text)
			}
		})
	}
}

func TestOnlyAPartialRanksTimeIsUnknown(t *testing.T) {
	whole, untraced := idle(attributes{"mpi.rank": 0, "mpi.size": 3}), idle(attributes{"mpi.rank": 1, "mpi.size": 3})
	whole.mpi("MPI_Init", µs)
	run := reportOf(t, whole.end(), untraced.end()).Runs[0]
	expect.Equal(t, "partial", run.Partial, []string{"MPI calls", "ranks"})
	expect.Equal(t, "host and unknown time", []report.Duration{run.HostTime, run.UnknownTime}, []report.Duration{16e6, 8e6})
	expect.Contains(t, run.Notes[0], "Rank 1 has no MPI call")
	expect.Contains(t, run.Notes[1], "2 of the run's 3 ranks")
}

func TestOnlyAPausesOwnTimeIsUnknown(t *testing.T) {
	run := reportOf(t, idle(format2).end(attributes{"omptel.paused.duration": 3_000_000})).Runs[0]
	expect.Equal(t, "partial", run.Partial, []string{"pauses"})
	expect.Equal(t, "host and unknown time", []report.Duration{run.HostTime, run.UnknownTime}, []report.Duration{8e6, 3e6})
}

func TestAWholeRunIsNotPartial(t *testing.T) {
	foldedSteps := idle().steps(1, 9)
	foldedSteps.at("step (folded)", 0, ms, attributes{"omptel.role": "step", "omptel.folded.count": 7})
	for name, traces := range map[string][]*trace{
		"format 1":        {idle().parts(2, 1).steps(1, 2, 3).end()},
		"folded steps":    {foldedSteps.end()},
		"format 2":        {idle(format2).steps(1, 9).end(attributes{"omptel.traces": 2, "omptel.spans": 5, "omptel.steps": 9})},
		"a crash":         {idle(format2).end(attributes{"omptel.incomplete": true, "omptel.exit.signal": "SIGSEGV"})},
		"no device times": {idle(format2).end(attributes{"omptel.lost.device_records": 5})},
		"tasks with no MPI": {
			idle(format2, attributes{"mpi.rank": 0, "mpi.size": 2}).end(), idle(format2, attributes{"mpi.rank": 1, "mpi.size": 2}).end(),
		},
	} {
		r := reportOf(t, traces...)
		expect.Equal(t, name, r.Runs[0].Partial, []string{})
		if text := textOf(t, r, 0); !strings.Contains(text, "Host code") || strings.Contains(text, "Partial") || strings.Contains(text, "Unknown") {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestMissingSpansAreNoImbalance(t *testing.T) {
	whole, cut := newTrace("run", 0).with(format2), newTrace("run", 1).with(format2)
	whole.mpi("MPI_Barrier", 900*ms)
	cut.now = 899 * ms
	cut.mpi("MPI_Barrier", ms)
	expect.Equal(t, "findings", briefly(reportOf(t, whole.end(), cut.end(attributes{"omptel.spans": 900})).Findings), nil)
}
