package report_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit/expect"
)

// found adds a finding span, with times that lie outside the run.
func (tr *trace) found(kind string, at, revision, count int, more ...attributes) *trace {
	tr.at("finding", 0, time.Hour, append([]attributes{line(at), {
		"omptel.role": "finding", "omptel.finding.kind": kind, "omp.variable": "u", "omptel.finding.revision": revision,
		"omptel.finding.count": count, "omptel.finding.bytes": 1000 * count, "omptel.finding.duration": 10 * count,
		"omptel.finding.evidence": "Mapped often.", "omptel.finding.advice": "Map u once.",
	}}, more...)...)
	return tr
}

func TestEachProcessCountsWithItsLastRevision(t *testing.T) {
	zero, one := newTrace("run", 0).with(format2), newTrace("run", 1).with(format2)
	zero.found("repeated_mapping", 7, 1, 20).found("repeated_mapping", 7, 3, 50).found("repeated_mapping", 7, 2, 30)
	zero.found("small_transfers", 9, 2, 0).found("small_transfers", 9, 1, 1000)
	for range 100 {
		one.mapLoop(1, 8, "copies alone make no finding", 8000)
	}
	one.found("repeated_mapping", 7, 1, 11)
	files := save(t, zero.end(), one.end())
	run := reportOfFiles(t, files...).Runs[0]

	expect.Equal(t, "findings", briefly(run.Findings), []string{"repeated_mapping line 7 u: 61, 61000 B"})
	expect.Equal(t, "evidence", run.Findings[0].Evidence, "This happens in 2 processes, and these figures are from the one where it costs most. Mapped often.")
	expect.Contains(t, run.Findings[0].Advice, "Map u once")
	expect.Equal(t, "the finding's time and the run's", []report.Duration{run.Findings[0].Time, run.WallTime}, []report.Duration{610, report.Duration(one.now)})
	expect.Equal(t, "lines", len(run.Lines), 1)
	expect.Equal(t, "slices", len(timelineOf(t, files...).phase("X")), 602)
}

func TestAnUnknownKindIsShownInItsOwnWords(t *testing.T) {
	rank := func(number int64, count int, evidence string) *trace {
		return newTrace("run", number).with(format2).
			found("cold_cache", 7, 1, count, attributes{"omptel.finding.evidence": evidence, "omptel.finding.advice": "Warm it\x1b."}).end()
	}
	expect.Contains(t, textOf(t, reportOf(t, rank(0, 5, "Five misses.")), 0), "1. cold cache of u at /src/app.c:7 (a fix saves 50 ns, 100.0% of the wall time)\n     Five misses.\n     Warm it\ufffd.\n")
	expect.Contains(t, textOf(t, reportOf(t, rank(0, 5, "Five misses."), rank(1, 9, "Nine misses."), rank(2, 1, "A miss.")), 0),
		"(a fix saves 150 ns, 100.0% of the wall time)\n     This happens in 3 processes, and these figures are from the one where it costs most. Nine\n     misses.\n")
}

func TestASampledFindingSaysSo(t *testing.T) {
	f := reportOf(t, single().with(format2).found("repeated_mapping", 7, 1, 20, attributes{"omptel.finding.sampling": 4}).end()).Findings[0]
	expect.Equal(t, "sampling", f.Sampling, 4)
	expect.Contains(t, f.Evidence, "estimates, because omptel followed only one buffer in 4")
}

func TestAdviceNamesTheRanksForWhichItHolds(t *testing.T) {
	rank := func(number int64, advice string, start int) *trace {
		tr := newTrace("run", number).with(format2)
		if tr.move("transfer_from_device", 7, "u", 1000, false); advice != "" {
			tr.found("oversized_transfer", 7, 1, 10-int(number), attributes{
				"omptel.finding.advice": advice, "omptel.finding.evidence": "Little changed.",
				spans.KeyFindingChangedShare: 0.1, spans.KeyFindingChangedStart: start, spans.KeyFindingChangedEnd: start + 100,
			})
		}
		return tr.end()
	}
	elsewhere := newTrace("run", 2).with(format2)
	elsewhere.move("transfer_from_device", 9, "u", 1000, false)
	for want, ranks := range map[string][]*trace{
		"Copy A. Mind the device. 0-100": {rank(0, "Copy A.", 0), rank(1, "Copy A. Mind the device.", 0), elsewhere.end()},
		"Make this change only for rank 0: it was not found safe for ranks 1 and 2. Copy A. 0-100": {
			rank(0, "Copy A.", 0), rank(1, "", 0), rank(2, "", 0),
		},
		"This advice is for ranks 0 and 2. It differs for rank 1, whose own trace files give their advice. Copy A. 0-600": {
			rank(0, "Copy A.", 0), rank(1, "Copy B.", 500), rank(2, "Copy A.", 0),
		},
	} {
		f := reportOf(t, ranks...).Findings[0]
		expect.Equal(t, "advice and range", fmt.Sprintf("%s %d-%d", f.Advice, f.Changed.Start, f.Changed.End), want)
	}
}

func TestARankThatNeverDidTheThingIsNoEvidence(t *testing.T) {
	for name, other := range map[string]func(*trace){
		"it only allocates there": func(tr *trace) { tr.move("alloc", 7, "u", 1000, false) },
		"it copies a buffer that never changes": func(tr *trace) {
			for range 5 {
				tr.move("transfer_to_device", 7, "u", 1000, false)
			}
			tr.found("duplicate_transfer", 7, 1, 4)
		},
	} {
		zero, one := newTrace("run", 0).with(format2), newTrace("run", 1).with(format2)
		other(zero)
		one.move("transfer_to_device", 7, "u", 1000, false)
		one.found("oversized_transfer", 7, 1, 50, attributes{
			"omptel.finding.advice": "Copy A.", spans.KeyFindingChangedShare: 0.1, spans.KeyFindingChangedStart: 0, spans.KeyFindingChangedEnd: 100,
		})
		expect.Equal(t, name, reportOf(t, zero.end(), one.end()).Findings[0].Advice, "Copy A.")
	}
}

func TestOnlyTheSameEditIsSaidToHoldForAnotherVariable(t *testing.T) {
	tr := single().with(format2)
	for i, each := range [][2]string{{"a[0:n]", "Keep a[0:n] in a region."}, {"b[0:m]", "Keep b[0:m] in a region."}, {"c", "Add always to c."}} {
		tr.found("repeated_mapping", 7, 1, 50-i, attributes{"omp.variable": each[0], "omptel.finding.advice": each[1]})
	}
	expect.Contains(t, textOf(t, reportOf(t, tr.end()), 0), "Keep a[0:n] in a region. Do the same for b[0:m]. Add always to c.")
}

func TestAdviceNamesItsRanksWhereAFileHasTwoNames(t *testing.T) {
	relative := attributes{"code.file.path": "app.c"}
	zero, one := newTrace("run", 0).with(format2), newTrace("run", 1).with(format2)
	for _, tr := range []*trace{zero, one} {
		tr.move("transfer_to_device", 9, "v", 1000, false)
		tr.at("copy", 0, 1, line(7), relative, attributes{"omp.operation": "transfer_to_device", "omp.variable": "u"})
	}
	zero.found("duplicate_transfer", 7, 1, 5, relative, attributes{"omptel.finding.advice": "Remove it."})
	expect.Equal(t, "advice", reportOf(t, zero.end(), one.end()).Findings[0].Advice, "Make this change only for rank 0: it was not found safe for rank 1. Remove it.")
}
