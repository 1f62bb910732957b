package exporter

import (
	"slices"
	"time"
)

// health is what the last uploads say about the collector, and so when to try the next.
type health struct {
	failures     int // in a row
	failingSince time.Time
	unreachable  bool
	// retryAt is our own backoff, and notBefore the collector's wish.
	retryAt, notBefore time.Time
	hurried            time.Time
}

// observe takes the result of an upload that began at that time.
func (h *health) observe(result outcome, began, now time.Time) {
	if result.verdict == unreachable && began.Before(h.hurried) {
		return // the attempt began before the exit, and the collector may be back
	}
	if result.verdict == accepted || result.verdict == refused {
		*h = health{notBefore: h.notBefore, hurried: h.hurried}
		return
	}
	h.unreachable = result.verdict == unreachable
	h.notBefore = later(h.notBefore, now.Add(result.pause))
	if h.failures == 0 {
		h.failingSince = now
	}
	if !now.Before(h.retryAt) { // uploads that fail together count once
		h.failures++
		h.retryAt = now.Add(backoff(h.failures))
	}
}

// hurry ends our own backoff at exit. A pause that the collector asked for still holds.
func (h *health) hurry(now time.Time) {
	h.failures, h.unreachable, h.retryAt, h.hurried = min(h.failures, 1), false, time.Time{}, now
}

// down reports that the trouble is more than a passing throttle.
func (h *health) down(now time.Time) bool {
	return h.unreachable || h.failures > 0 && now.Sub(h.failingSince) > 2*time.Second
}

func (h *health) nextAttempt() time.Time { return later(h.notBefore, h.retryAt) }

func later(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func (h *health) uploadsAllowed(now time.Time) int {
	switch {
	case now.Before(h.nextAttempt()):
		return 0
	case h.failures > 0:
		return 1
	}
	return maxUploads
}
