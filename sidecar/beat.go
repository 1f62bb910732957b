package sidecar

import (
	"time"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/shim"
)

// beat times the readings of the rings. On a full node each takes the core from a rank, and ranks
// that wait for each other all feel it. So sidecars read at the same moments, at multiples of a
// power of two on the wall clock: the job then stalls once, and not once for each rank.
type beat struct {
	// shared is false for a program alone, which is best left in peace until a writer asks.
	shared bool
	period time.Duration
	// idle is the period while readings find nothing. It doubles each time, up to idleLimit.
	idle, idleLimit time.Duration
}

// newBeat keeps idle readings frequent enough for the batches and metrics that are due by the clock.
func newBeat(cfg config.Config) beat {
	limit := min(longestIdleBeat, cfg.BatchDelay/4)
	if cfg.Metrics != nil {
		limit = min(limit, cfg.Metrics.Interval/4)
	}
	return beat{shared: cfg.Launch.Launcher != "", period: longestBeat, idleLimit: limit}
}

const (
	pollEvery    = 100 * time.Millisecond
	longestBeat  = time.Duration(1 << 26) // 67 ms
	shortestBeat = time.Duration(1 << 19)
	// After a reading that found nothing. Waking is most of what an idle sidecar costs.
	idleBeat, longestIdleBeat = 2 * longestBeat, 16 * longestBeat
	// A writer wakes the sidecar off the beat when its ring is a quarter full.
	mostRecords  = shim.RingRecords / 5
	leastRecords = mostRecords * 2 / 5
)

// untilNext takes the most records that one ring had at the last reading.
func (b *beat) untilNext(now time.Time, records uint64) time.Duration {
	if records == 0 && (!b.shared || b.period == longestBeat) {
		if b.idle == 0 || 2*b.idle <= b.idleLimit {
			b.idle = max(2*b.idle, idleBeat)
		}
		return untilMultiple(now, b.idle)
	}
	b.idle = 0
	switch {
	case !b.shared:
		return pollEvery
	case records > mostRecords:
		b.period = max(b.period/2, shortestBeat)
	case records < leastRecords:
		b.period = min(b.period*2, longestBeat)
	}
	return untilMultiple(now, b.period)
}

func untilMultiple(now time.Time, period time.Duration) time.Duration {
	return period - time.Duration(now.UnixNano())%period
}
