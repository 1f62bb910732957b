package spans

import (
	"time"

	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/totals"
)

// verdict is what becomes of one event.
type verdict uint8

const (
	fold verdict = iota
	// sendAlone sends an event without its surroundings, and so without links to messages.
	sendAlone
	send
)

// A step that lasts longer than this goes on by windows, like a process that has no steps.
const longStep = int64(time.Minute)

// pacer keeps a process to its rate in bursts: whole steps, or else whole windows of time.
type pacer struct {
	budget  budget
	chooser stepChooser
	windows windows
	// release sends a step's held events, or leaves them to the sums, as its fate now says.
	release func(*step)

	// The steps that may be undecided. The node of one that is not may be gone.
	current, previous *step
	// These outlive the current step's node: events under no step share its fate.
	stepping, currentKept, currentSlow bool
	currentStart                       int64
	// windowed says that what is in no step goes into windows from now on.
	windowed bool
	spare    pool.Of[held]
}

// judge takes every event that the sampler keeps. A window is the trace for it, if not nil.
func (p *pacer) judge(under *node, latest *totals.Latest, spans int) (v verdict, w *window) {
	b, start := &p.budget, latest.End-latest.Duration
	b.count(spans, latest.End)
	s, young := under.step, p.stepping && start-p.currentStart < longStep
	switch {
	case b.closed:
		return fold, nil
	case s != nil && s.fate == kept && (s.spans < maxStepSpans || !b.exceeded):
		s.spans += spans
		return send, nil
	case b.isFree() && !p.windowed, young && s == nil && (p.currentKept || !b.exceeded):
		return send, nil
	case !young:
		p.windowed = true
		var sent bool
		if w, sent = p.windows.admit(start, spans); sent && w != nil {
			return send, p.windows.enter(w)
		} else if sent {
			return sendAlone, nil
		}
	}
	if w != nil && !w.open {
		spans++ // the window's root
	}
	if b.admitsAlone(latest, spans) {
		return sendAlone, p.windows.enter(w) // where it meets the ranks that waited for it
	}
	return fold, nil
}

// holds says whether an event is to wait for its step's fate. If the step is not kept, the verdict stands.
func (s *step) holds(v verdict, spans int) bool {
	if s == nil || s.fate != undecided || v == send || s.spans+spans > maxStepSpans {
		return false
	}
	s.spans += spans
	return true
}

// begin starts a step, and so decides on the two before it.
func (p *pacer) begin(s *step, number uint64, now int64) {
	afterSlow := p.stepping && p.noticeSlow(now)
	p.decide(p.previous, folded)
	if took := now - p.currentStart; p.stepping {
		if p.current != nil && p.chooser.affordsAlone(took, p.current.spans) {
			p.decide(p.current, kept)
		}
		p.chooser.ended(took)
	}
	p.previous, p.current = p.current, nil
	switch byRule := p.chooser.keepsByRule(number); {
	case byRule || afterSlow || !p.budget.exceeded:
		s.fate = kept
	case !p.budget.outliersOnly:
		s.fate, s.held, p.current = undecided, p.spare.Get(), s
	}
	p.stepping, p.windowed, p.currentStart, p.currentKept, p.currentSlow = true, false, now, s.fate == kept, false
}

// noticeSlow keeps the current step and the one before, if it has taken too long by now.
func (p *pacer) noticeSlow(now int64) bool {
	if !p.currentSlow && !p.budget.outliersOnly && p.chooser.isSlow(now-p.currentStart) {
		if p.currentSlow, p.currentKept = true, true; p.budget.exceeded {
			p.chooser.debt++
		}
		p.decideBoth(kept)
	}
	return p.currentSlow
}

func (p *pacer) decideBoth(f fate) {
	p.decide(p.previous, f)
	p.decide(p.current, f)
}

func (p *pacer) decide(s *step, f fate) {
	if s == nil {
		return
	}
	if s == p.current {
		p.current = nil
	} else {
		p.previous = nil
	}
	h := s.held
	s.fate = f
	p.release(s)
	h.reset()
	p.spare.Put(h)
}

// tick says that so much time has passed.
func (p *pacer) tick(now int64) {
	if p.stepping && !p.noticeSlow(now) && now-p.currentStart > longStep {
		p.decideBoth(folded)
	}
	p.windows.advance(now)
}

// eachHeld visits the buffers of the undecided steps.
func (p *pacer) eachHeld(visit func(*held)) {
	for _, s := range [...]*step{p.previous, p.current} {
		if s != nil {
			visit(s.held)
		}
	}
}

// giveUpBefore folds the undecided steps that have held events since before this time.
func (p *pacer) giveUpBefore(since int64) {
	for _, s := range [...]*step{p.previous, p.current} {
		if s != nil && s.held.since != 0 && s.held.since < since {
			p.decide(s, folded)
		}
	}
}
