package report

// This file sums what each process found in itself.

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/units"
)

type findingKey struct {
	kind     string
	site     saved.Site
	variable string
}

// found is a finding in one process.
type found struct {
	Total
	saving             Duration
	changed            *Changed
	revision, sampling int64
	evidence, advice   string
}

// addFinding keeps the last revision, since its figures include those of all earlier ones.
func (p *process) addFinding(span *saved.Span) {
	key, revision := findingKey{span.Text(spans.KeyFindingKind), span.Site, span.Variable}, span.Int(spans.KeyFindingRevision)
	if known := p.found[key]; known == nil || revision > known.revision {
		f := &found{
			Total:    Total{span.Int(spans.KeyFindingCount), span.Int(spans.KeyFindingBytes), Duration(span.Int(spans.KeyFindingDuration))},
			revision: revision, sampling: span.Int(spans.KeyFindingSampling),
			evidence: span.Text(spans.KeyFindingEvidence), advice: span.Text(spans.KeyFindingAdvice),
		}
		if f.saving = f.Time; span.Has(spans.KeyFindingSaving) {
			f.saving = Duration(max(0, span.Int(spans.KeyFindingSaving)))
		}
		if share, err := strconv.ParseFloat(span.Text(spans.KeyFindingChangedShare), 64); err == nil && share >= 0 && share <= 1 {
			f.changed = &Changed{share, span.Int(spans.KeyFindingChangedStart), span.Int(spans.KeyFindingChangedEnd)}
		}
		p.found[key] = f
	}
}

// addLeak sums, since a leak has a span for each device.
func (p *process) addLeak(span *saved.Span) {
	f := entry(p.found, findingKey{Leak, span.Site, span.Variable})
	f.Total = f.plus(Total{Count: span.Int(spans.KeyLeakCount), Bytes: span.Int(spans.KeyLeakBytes)})
}

// foundSum is one finding over several processes. It is worded after the one where it costs most.
type foundSum struct {
	Total
	saving              Duration
	processes, sampling int64
	costliest           *found
	byProcess           map[*process]*found
	hashed              bool
}

func sumFound(processes []*process) []Finding {
	sums := map[findingKey]*foundSum{}
	for _, p := range processes {
		for key, one := range p.found {
			// A count of 0 withdraws a finding, and a program that fails skips its clean-up.
			if one.Count > 0 && (key.kind != Leak || p.exitCode == 0) {
				entry(sums, key).add(p, one)
			}
		}
	}
	var all []Finding
	sideBySide, users := concurrency(processes), usersOfLines(processes, sums)
	for key, sum := range sums {
		sum.saving = Duration(float64(sum.saving) / sideBySide)
		f := sum.finding(key)
		if sum.restsOnThisRun(key.kind) {
			f.Advice, f.Changed = sum.adviceForAll(key, users[clauseAt(key.site, key.variable)]), sum.changedInAny()
		}
		all = append(all, f)
	}
	return all
}

// concurrency is how many of the processes ran at once, on average, and at least 1.
func concurrency(processes []*process) float64 {
	var whole saved.Window
	var sum int64
	for _, p := range processes {
		whole, sum = whole.Join(p.window), sum+p.window.Length()
	}
	return max(1, float64(sum)/float64(max(1, whole.Length())))
}

func (s *foundSum) add(p *process, one *found) {
	if s.byProcess == nil {
		s.byProcess = map[*process]*found{}
	}
	s.byProcess[p], s.hashed = one, s.hashed || p.waste.hashed
	s.Total, s.processes, s.sampling = s.plus(one.Total), s.processes+1, max(s.sampling, one.sampling)
	s.saving += one.saving
	if s.costliest == nil || cmp.Or(cmp.Compare(one.Time, s.costliest.Time), cmp.Compare(one.Bytes, s.costliest.Bytes)) > 0 {
		s.costliest = one
	}
}

func (s *foundSum) finding(key findingKey) Finding {
	evidence, advice := wording(key, s.Total)
	switch {
	case evidence == "" && s.processes > 1:
		evidence = fmt.Sprintf("This happens in %s processes, and these figures are from the one where it costs most. %s", units.Count(s.processes), s.costliest.evidence)
	case evidence == "":
		evidence = s.costliest.evidence
	case s.processes > 1:
		evidence += fmt.Sprintf(", over %s processes.", units.Count(s.processes))
	default:
		evidence += "."
	}
	f := Finding{
		Kind: key.kind, Site: key.site, Variable: key.variable, Count: s.Count, Bytes: s.Bytes, Time: s.Time, Processes: s.processes,
		Saving: s.saving, Changed: s.costliest.changed, Evidence: evidence, Advice: cmp.Or(s.costliest.advice, advice),
	}
	if s.sampling > 1 {
		f.Sampling = s.sampling
		f.Evidence += fmt.Sprintf(" These are estimates, because omptel followed only one buffer in %s.", units.Count(s.sampling))
	}
	return f
}

// wording is for leaks, whose spans come with no words of their own.
func wording(key findingKey, total Total) (evidence, advice string) {
	subject := cmp.Or(key.variable, "the data")
	if key.kind == Leak {
		return fmt.Sprintf("%s in %s never freed", units.Bytes(total.Bytes), units.Plural(total.Count, "allocation", "allocations")),
			fmt.Sprintf("Free %s after its last use, with `target exit data` if it was mapped or `omp_target_free` if it was allocated.", subject)
	}
	return "", ""
}
