package spans

import (
	"time"

	"github.com/omptel/omptel/totals"
)

const (
	freeSpans   = 10_000
	minRankRate = 10
	// leastRate is for outliers, where nothing else is wanted: some 350 spans a day.
	leastRate = 0.004

	// How the rate is shared out once a process exceeds it. The sums take foldShare.
	burstShare    = 0.7
	slowStepShare = 0.1
	outlierShare  = 0.05
	recordShare   = 0.05

	// An outlier takes this many times its site's mean, and at least minOutlier.
	outlierFactor = 10
	minOutlier    = int64(100 * time.Microsecond)
	outlierSpans  = 100
	// recordSpans bounds what a program of many sites spends on their first and slowest events.
	recordSpans = 5000
)

// bucket is an allowance of spans that refills with the events' own time.
type bucket struct {
	tokens, rate, capacity float64
	filled                 int64
}

func (b *bucket) has(now int64) bool {
	if now > b.filled {
		if b.tokens, b.filled = b.tokens+float64(now-b.filled)*b.rate*1e-9, now; b.tokens > b.capacity {
			b.tokens = b.capacity
		}
	}
	return b.tokens > 0
}

// take takes nothing from an empty bucket.
func (b *bucket) take(spans int, now int64) bool {
	enough := b.has(now)
	if enough {
		b.tokens -= float64(spans)
	}
	return enough
}

// budget measures a process's demand for spans against its rate.
type budget struct {
	rate float64 // spans a second; 0 is no limit
	// closed lets nothing be sent, and outliersOnly nothing else after the free spans.
	closed, outliersOnly bool
	// demand counts the spans that all events so far would take, and exceeded says that it has
	// lately grown faster than the rate.
	demand   int64
	exceeded bool

	steady, records, outliers bucket
}

func newBudget(options *Options, ranks int) budget {
	rate := options.Rate
	if options.OutliersOnly {
		rate = leastRate / outlierShare
	} else if rate > 0 && ranks > 1 {
		rate = max(rate/float64(ranks), minRankRate)
	}
	return budget{
		rate: rate, outliersOnly: options.OutliersOnly, steady: bucket{rate: rate, capacity: rate},
		records:  bucket{rate: recordShare * rate, capacity: recordSpans},
		outliers: bucket{rate: outlierShare * rate, capacity: max(rate, outlierSpans)},
	}
}

// isFree says that the process has sent few spans so far, or has no limit.
func (b *budget) isFree() bool { return b.rate == 0 || b.demand <= freeSpans }

// count takes every event, whatever becomes of it. The rate stays exceeded until the bucket is
// full again, so that a busy process keeps nothing but its bursts.
func (b *budget) count(spans int, now int64) {
	if b.demand += int64(spans); b.isFree() {
		b.steady.filled, b.steady.tokens = now, b.steady.capacity
		return
	}
	b.exceeded = b.outliersOnly || !b.steady.has(now) || b.exceeded && b.steady.tokens < b.steady.capacity
	if b.steady.tokens -= float64(spans); b.steady.tokens < -b.rate {
		b.steady.tokens = -b.rate
	}
}

func isOutlier(latest *totals.Latest) bool {
	return latest.Duration >= minOutlier && latest.Exceeds(outlierFactor)
}

// admitsAlone says whether the latest event is worth sending outside any burst.
func (b *budget) admitsAlone(latest *totals.Latest, spans int) bool {
	outlier := isOutlier(latest)
	return latest.Record && (outlier || !b.outliersOnly) && b.records.take(spans, latest.End) ||
		outlier && b.outliers.take(spans, latest.End)
}
