package spans

import (
	"time"

	"github.com/omptel/omptel/totals"
)

const (
	freeSpans   = 10_000
	minRankRate = 10
	// An outlier takes this many times its site's mean, and at least minOutlier.
	outlierFactor = 10
	minOutlier    = int64(100 * time.Microsecond)
	minOverdraft  = 100
	// recordSpans bounds what a program of many sites spends on their first and slowest events.
	// Past it, they get recordShare of the rate.
	recordSpans = 5000
	recordShare = 0.1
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

// budget says which events may be sent whole.
type budget struct {
	rate   float64 // spans a second; 0 is no limit
	closed bool
	free   int
	// Records and outliers have allowances of their own, which steady work cannot use up.
	steady, records, outliers bucket
	payer                     *bucket
}

func newBudget(launchRate float64, ranks int) budget {
	rate := launchRate
	if launchRate > 0 && ranks > 1 {
		rate = max(launchRate/float64(ranks), minRankRate)
	}
	return budget{
		rate: rate, free: freeSpans, steady: bucket{rate: rate, capacity: rate},
		records:  bucket{rate: recordShare * rate, capacity: recordSpans},
		outliers: bucket{rate: rate, capacity: max(rate, minOverdraft)},
	}
}

// admits decides on the latest event, and notes which allowance pays for it.
func (b *budget) admits(latest *totals.Latest) bool {
	b.payer = &b.steady
	switch now := latest.End; {
	case b.closed:
		return false
	case b.rate == 0 || b.free > 0:
		b.steady.filled = now
	case b.steady.has(now):
	case latest.Record && b.records.has(now):
		b.payer = &b.records
	case latest.Duration >= minOutlier && latest.Mean > 0 && latest.Duration/outlierFactor > latest.Mean && b.outliers.has(now):
		b.payer = &b.outliers
	default:
		return false
	}
	return true
}

func (b *budget) spend(spans int) {
	if b.free > 0 {
		b.free -= spans
	} else if b.payer != nil {
		b.payer.tokens -= float64(spans)
	}
	b.payer = nil
}
