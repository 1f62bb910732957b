package report

import (
	"fmt"
	"strings"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/units"
)

// coverage compares what the input has of one process with what that process says it sent.
type coverage struct {
	traces       map[[16]byte]struct{}
	parts, steps numbering

	// From the process span. Format 1 has none of them.
	sentTraces, sentSpans           int64
	allSteps, unsampledSteps        int64
	unsampledEvents                 int64
	untracedCalls, untracedOffloads bool
	paused                          Duration
}

// numbering follows spans that are numbered from 1, to tell how many of them must be missing.
type numbering struct{ count, highest int64 }

func (n *numbering) add(count, number int64) { *n = numbering{n.count + count, max(n.highest, number)} }
func (n numbering) missing() int64           { return max(0, n.highest-n.count) }

func (c *coverage) add(span *saved.Span) {
	if span.Process.Format > 1 {
		if c.traces == nil {
			c.traces = map[[16]byte]struct{}{}
		}
		c.traces[span.Trace] = struct{}{}
	}
	switch {
	case span.Role == spans.RoleProcess:
		c.sentTraces, c.sentSpans = span.Int(spans.KeyTraces), span.Int(spans.KeySpans)
		c.allSteps, c.unsampledSteps = span.Int(spans.KeySteps), span.Int(spans.KeyUnsampledSteps)
		c.unsampledEvents = span.Int(spans.KeyUnsampledCount)
		c.paused = Duration(span.Int(spans.KeyPausedDuration))
		untraced := span.Text(spans.KeyUntraced)
		c.untracedCalls, c.untracedOffloads = strings.Contains(untraced, "mpi"), strings.Contains(untraced, "offload")
	case span.Process.Format > 1:
	case span.Role == spans.RoleContinuation:
		c.parts.add(1, span.Int(spans.KeyPart))
	case span.Role == spans.RoleStep:
		c.steps.add(span.Count, span.Int(spans.KeyStep))
	}
}

// NoEnd is in Run.Partial if some process has not been heard to end.
const NoEnd = "process spans"

// gaps are the ways in which the data of a process can be partial. Each says what is missing and how
// to get it, or nothing. The names are the public values of Run.Partial.
var gaps = []struct {
	name   string
	remark func(*process) string
}{
	{NoEnd, (*process).missingEnd},
	{"traces", (*process).missingTraces},
	{"spans", (*process).missingSpans},
	{"sampled steps", (*process).missingSteps},
	{"MPI calls", (*process).missingCalls},
	{"offload", (*process).missingOffload},
}

// partial returns the names of what the data of a run lacks, and a note for each.
func partial(processes []*process) (names, notes []string) {
	names, notes = []string{}, []string{}
	add := func(name, note string) {
		if note != "" {
			names, notes = append(names, name), append(notes, note)
		}
	}
	add("damaged lines", damageNote(processes))
	for _, gap := range gaps {
		add(gap.name, noteOnFirst(processes, gap.remark))
	}
	add("pauses", noteOnFirst(processes, (*process).pauses))
	add("ranks", missingRanksNote(processes))
	return names, notes
}

// unknownTime returns how much of the time outside the process's spans may be more than host code.
func (p *process) unknownTime(outside Duration) Duration {
	for _, gap := range gaps {
		if gap.name != NoEnd && gap.remark(p) != "" {
			return outside
		}
	}
	return min(outside, p.coverage.paused+p.unaccounted())
}

func damageNote(processes []*process) string {
	for _, p := range processes {
		if p.Damage != "" {
			return fmt.Sprintf("The input is damaged at %s, and any spans there are left out. Use another copy of the file, if there is one.", p.Damage)
		}
	}
	return ""
}

func (p *process) pauses() string {
	if p.coverage.paused <= 0 {
		return ""
	}
	return fmt.Sprintf("had its tracing paused for %s. To see that time, run it without the pauses.", units.Seconds(p.coverage.paused.Seconds()))
}

func (p *process) missingEnd() string {
	if p.ended {
		return ""
	}
	return "has no process span, which is sent when a process ends, so its peak memory and leaks are unknown. " +
		"Either it is still running, or it was killed together with its sidecar, " +
		"or the trace with that span was dropped by OTEL_TRACES_SAMPLER or not downloaded. Report on all the run's files or traces once it has ended." + p.lagRemark()
}

func (p *process) missingTraces() string {
	advice := fmt.Sprintf(" Download all traces with the tag %s=%s, or save the run with `omptel run --file`.", spans.KeyRunID, p.Run)
	switch c, have := &p.coverage, int64(len(p.coverage.traces)); {
	case p.spans < c.sentSpans && have < c.sentTraces:
		return fmt.Sprintf("sent spans to %s traces, and the input has %s of them.", units.Count(c.sentTraces), units.Count(have)) + advice
	case c.parts.missing() > 0:
		return fmt.Sprintf("has %s or more overflow traces, and the input has %s.", units.Count(c.parts.highest), units.Count(c.parts.count)) + advice
	}
	return ""
}

func (p *process) missingSpans() string {
	if p.lost["spans"]+p.lost["records"]+p.lost["calls"]+p.lost["details"] > 0 {
		return "lost some of what it traced. omptel printed the cause on the run's standard error. Fix that, and run it again."
	}
	if sent := p.coverage.sentSpans; p.spans < sent && p.missingTraces() == "" {
		return fmt.Sprintf("sent %s spans, and the input has %s of them. Add the run's other files or its spool, or download the traces again.",
			units.Count(sent), units.Count(p.spans))
	}
	return ""
}

func (p *process) missingSteps() string {
	const advice = " Run it with OTEL_TRACES_SAMPLER=always_on. omptel still limits the number of spans then, but totals stay exact."
	switch c := &p.coverage; {
	case c.unsampledSteps > 0:
		return fmt.Sprintf("ran %s, and the sampler dropped %s.", units.Plural(c.allSteps, "step", "steps"), units.Count(c.unsampledSteps)) + advice
	case c.unsampledEvents > 0:
		return fmt.Sprintf("had %s dropped by the sampler.", units.Plural(c.unsampledEvents, "event", "events")) + advice
	case p.ended && c.steps.missing() > 0: // until the end, folded steps may only be waiting to be sent
		return fmt.Sprintf("ran %s or more steps, and the input has %s. Download the traces of the other steps. If a sampler dropped them, run it again without the sampler.",
			units.Count(c.steps.highest), units.Count(c.steps.count))
	}
	return ""
}

func (p *process) missingCalls() string {
	const advice = " Start each rank with `omptel run`; if that is not enough, `omptel doctor` says why."
	if p.coverage.untracedCalls {
		return "made MPI calls that were not traced." + advice
	}
	if p.Format > 1 || p.Size < 2 || !p.ended {
		return ""
	}
	for a := range p.tallies {
		if a.mpi {
			return ""
		}
	}
	return "has no MPI call, so any that it made were not traced." + advice
}

func (p *process) missingOffload() string {
	if !p.coverage.untracedOffloads {
		return ""
	}
	return "has offload that was not traced. Start it with `omptel run`; if that is not enough, `omptel doctor` says why."
}

// countRanks returns how many the input has, and how many ran.
func countRanks(processes []*process) (have, all int64) {
	for _, world := range saved.Worlds(processes) {
		ranks := map[int64]bool{}
		var size int64
		for _, p := range world {
			if p.Rank != saved.None {
				ranks[p.Rank], size = true, max(size, p.Size)
			}
		}
		have, all = have+int64(len(ranks)), all+max(size, int64(len(ranks)))
	}
	return have, all
}

func missingRanksNote(processes []*process) string {
	have, all := countRanks(processes)
	if have == all {
		return ""
	}
	return fmt.Sprintf("The input has %d of the run's %d ranks. Report on the files or traces of all ranks together. Ranks that OMPTEL_RANKS left out have no data.",
		have, all)
}
