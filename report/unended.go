package report

// This file makes the figures of a process that has not ended agree with one another.

import (
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// progress is how far the spans of a process go.
type progress struct {
	// stepsInSpans counts whole and folded steps. A step's number would run ahead of the sums.
	stepsInSpans int64
	// By its heartbeat's word, the first sentSpans account for all that it did until accountedUntil,
	// which includes the steps that had not ended.
	sentSpans, accountedUntil, accountedSteps int64
}

func (p *progress) add(span *saved.Span) {
	switch span.Role {
	case spans.RoleStep:
		p.stepsInSpans += span.Count
	case spans.RoleHeartbeat:
		if sent := span.Int(spans.KeyHeartbeatSpans); sent > p.sentSpans {
			p.sentSpans, p.accountedUntil, p.accountedSteps = sent, span.Int(spans.KeyHeartbeatLastEvent), span.Int(spans.KeyHeartbeatSteps)
		}
	}
}

// catchUp counts the steps from the spans, as the other figures are. The profile is sent more seldom.
func (p *process) catchUp() {
	if !p.ended && p.measured != nil && p.measured.steps.Count > 0 {
		p.measured.steps.Count = max(p.measured.steps.Count, p.progress.stepsInSpans, p.progress.accountedSteps)
	}
}

// unaccounted returns the time at the end of the process's spans for which others may still come.
func (p *process) unaccounted() Duration {
	switch {
	case p.ended:
		return 0
	case p.progress.sentSpans == 0 || p.spans < p.progress.sentSpans:
		return Duration(p.window.Length())
	}
	return Duration(max(p.window.End-p.progress.accountedUntil, 0))
}

// lagRemark is for a process whose other figures are up to date.
func (p *process) lagRemark() string {
	if p.progress.sentSpans == 0 {
		return ""
	}
	return " Until then, its findings and the tables of host code are less up to date than the totals."
}
