package sidecar

// This file makes the regular sign of life from which `omptel status` tells how a run is doing.

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/totals"
)

const (
	// usualHeartbeat leaves an idle sidecar, which wakes once a second, time to be heard within 6 s.
	usualHeartbeat = int64(4500 * time.Millisecond)
	// A heartbeat goes up to this much early if it can share a request, or a file's line, with the sums.
	earlyHeartbeat = int64(time.Second)
	// rareHeartbeat is for a process that must send very little.
	rareHeartbeat = int64(30 * time.Minute)
	// Heartbeats take at most this share of a process's span rate.
	heartbeatShare = 0.05
	// A longer delay of batches than the default is the user's wish to hear from the process less often.
	defaultBatchDelay = 5 * time.Second

	listedShares = 4
	leastShare   = 0.005
)

// heartbeat is the stage that follows the steps.
type heartbeat struct {
	interval, due int64
	sent          uint64

	// begun is the number of the last step that was decoded, singly or among others.
	begun uint64
	// first and latest are steps of the run, and the present pace is measured from the step since.
	first, since, latest stepStart
	pace                 spans.Pace
	// spent is each activity's time up to spentUntil.
	spent      map[activity]int64
	spentUntil int64
}

type stepStart struct {
	number uint64
	time   int64
}

type activity struct {
	operation string
	site      *event.Site
}

// newHeartbeat takes the process's spans a second, or 0. The first heartbeat comes soon whatever
// the rate, since it tells readers how long to wait for the next.
func newHeartbeat(cfg config.Config, rate float64, start int64) heartbeat {
	wait := usualHeartbeat
	if cfg.BatchDelay > defaultBatchDelay {
		wait = int64(cfg.BatchDelay)
	}
	h := heartbeat{interval: wait, due: start + wait, spentUntil: start}
	switch {
	case cfg.OutliersOnly && cfg.File == "":
		h.interval = max(wait, rareHeartbeat)
	case !cfg.OutliersOnly && rate > 0:
		h.interval = max(wait, int64(min(1e9/(heartbeatShare*rate), float64(rareHeartbeat))))
	}
	return h
}

func (h *heartbeat) ScopeBegin(s *event.Scope) {
	if s.Kind != event.StepScope || s.Repeats > 0 {
		return
	}
	h.noteStep(stepStart{s.Step, s.Start})
}

// forgetSteps is for when a loop that was found has ended.
func (h *heartbeat) forgetSteps() {
	h.first, h.since, h.latest, h.begun, h.pace.Now = stepStart{}, stepStart{}, stepStart{}, 0, 0
}

func (h *heartbeat) noteStep(step stepStart) {
	if h.latest.number == 0 || step.number < h.latest.number {
		h.first, h.since = step, step
	}
	h.latest, h.begun = step, step.number
}

func (h *heartbeat) RepeatedSteps(first uint64, lengths []int64) {
	h.begun = first + uint64(len(lengths)) - 1
}

// beatIfDue says whether it sent a heartbeat. The records from the time decoded on are still in the rings.
func (p *pipeline) beatIfDue(now, decoded int64, summed bool) bool {
	h := &p.heartbeat
	if now < h.due-earlyHeartbeat || now < h.due && !summed {
		return false
	}
	beat := spans.Heartbeat{Number: h.sent, Interval: h.interval, LastEvent: p.waits.lastEnd, Open: p.waits.oldestAnnounced()}
	if p.exporter.NearDiskLimit() {
		beat.Interval = max(beat.Interval, rareHeartbeat)
	}
	if h.begun > 0 {
		beat.Step, beat.DecodedSteps = h.begun+p.mapper.StepsInRings(), h.begun
	}
	h.measureSteps(decoded)
	h.measureShares(p.totals, p.mapper.Open(decoded), decoded)
	beat.Pace, beat.HasGaps = h.pace, p.mapper.HasGaps()
	p.builder.SendHeartbeat(&beat, now)
	h.sent, h.due = h.sent+1, now+beat.Interval
	return true
}

// measureSteps times whole steps, so that the pace is right even if few steps fit between two heartbeats.
func (h *heartbeat) measureSteps(now int64) {
	pace := func(steps uint64, from, to int64) float64 {
		if to <= from {
			return 0
		}
		return fourDigits(float64(steps) / time.Duration(to-from).Seconds())
	}
	steps := h.latest.number - h.since.number
	if steps > 0 {
		h.pace.Now = pace(steps, h.since.time, h.latest.time)
	}
	// The running step counts once it is overdue: the pace cannot be higher than if it ended now.
	if now > h.since.time {
		h.pace.Now = min(h.pace.Now, pace(steps+1, h.since.time, now))
	}
	h.pace.Earlier = pace(h.since.number-h.first.number, h.first.time, h.since.time)
	h.since = h.latest
}

// measureShares counts what is still open up to now, so that a long wait is not taken for host code.
func (h *heartbeat) measureShares(table *totals.Table, open []event.Open, now int64) {
	if now <= h.spentUntil {
		return
	}
	spent := make(map[activity]int64, len(h.spent))
	for _, e := range table.Entries() {
		if e.Shape < totals.SpanShape && !e.Listening {
			spent[activity{cmp.Or(e.Name, e.Kind.String()), e.Site}] += e.Busy
		}
	}
	for _, o := range open {
		// The totals have a run of polls as it goes, and a parallel region may enclose all the rest.
		if o.Operation != "" && o.Operation != event.Parallel.String() && !o.Polling && !o.Listening {
			spent[activity{o.Operation, o.Site}] += max(now-o.Start, 0)
		}
	}
	elapsed, busy := now-h.spentUntil, int64(0)
	lately := map[string]int64{}
	for a, total := range spent {
		if took := min(total-h.spent[a], elapsed); took > 0 {
			lately[spans.NameAt(a.operation, a.site)] += took
			busy += took
		}
	}
	lately["host code"] = elapsed - busy
	var shares []spans.Share
	for name, took := range lately {
		if share := float64(took) / float64(max(elapsed, busy)); share >= leastShare { // threads may overlap
			shares = append(shares, spans.Share{Name: name, Share: fourDigits(share)})
		}
	}
	slices.SortFunc(shares, func(a, b spans.Share) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name))
	})
	h.pace.Shares, h.spent, h.spentUntil = shares[:min(len(shares), listedShares)], spent, now
}

// fourDigits keeps a heartbeat short.
func fourDigits(value float64) float64 {
	if value == 0 {
		return 0
	}
	scale := math.Pow(10, 3-math.Floor(math.Log10(value)))
	return math.Round(value*scale) / scale
}

// oldestAnnounced returns what the process has been stuck in for longest, or nil.
func (w *waits) oldestAnnounced() (oldest *event.Open) {
	for i := range w.announced {
		if open := &w.announced[i].Open; !open.Listening && (oldest == nil || open.Start < oldest.Start) {
			oldest = open
		}
	}
	return oldest
}
