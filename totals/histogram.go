package totals

import (
	"math"
	"math/bits"
	"slices"
)

// Buckets finds a duration's bucket with one look-up and one comparison. It cuts each power of two
// into eight cells, of which none may hold two bounds.
type Buckets struct {
	cells [512]struct {
		bound int64
		index int
	}
	count int
}

// NewBuckets takes the inclusive upper bounds in nanoseconds, each at least an eighth above the
// one before. One more bucket takes the rest.
func NewBuckets(bounds []int64) *Buckets {
	b := &Buckets{count: len(bounds) + 1}
	bounds = slices.Concat(bounds, []int64{math.MaxInt64})
	for cell := range cellOf(math.MaxInt64) + 1 {
		shift := max(cell/8-1, 0)
		index, _ := slices.BinarySearch(bounds, int64(cell-8*shift)<<shift)
		b.cells[cell].bound, b.cells[cell].index = bounds[index], index
	}
	return b
}

func cellOf(duration int64) int {
	shift := (bits.Len64(uint64(duration)|8) - 4) & 63
	return (8*shift + int(duration>>shift)) & 511
}

func (b *Buckets) indexOf(duration int64) int {
	cell := &b.cells[cellOf(duration)]
	return cell.index + int(uint64(cell.bound-duration)>>63) // no branch: durations straddle bounds
}

// Distribution is that of some durations, in nanoseconds.
type Distribution struct {
	// Counts begins at the bucket First, and covers only the range that has been needed.
	Counts   []uint64
	First    int
	Min, Max int64
	// Exemplar is the slowest since NextInterval of those that were sent as spans.
	Exemplar Exemplar
}

// Histogram collects a Distribution.
type Histogram struct {
	// slowest is that of all since NextInterval.
	slowest int64
	Distribution
}

// Exemplar is an event that was sent as a span. The zero value is none.
type Exemplar struct {
	Duration, End int64
	Trace         [16]byte
	Span          uint64
}

// NewHistogram returns an empty one.
func NewHistogram() *Histogram {
	return &Histogram{slowest: -1, Distribution: Distribution{Min: math.MaxInt64}}
}

// Empty says that it has no event.
func (h *Histogram) Empty() bool { return h.Min > h.Max }

// NextInterval begins the search for the next exemplar.
func (h *Histogram) NextInterval() { h.Exemplar, h.slowest = Exemplar{}, -1 }

// Offer keeps the exemplar if it is the slowest.
func (h *Histogram) Offer(e Exemplar) {
	if e.Span != 0 && (h.Exemplar.Span == 0 || e.Duration > h.Exemplar.Duration) {
		h.Exemplar = e
	}
}

// cover widens Counts, by enough that it seldom has to.
func (h *Histogram) cover(index int, b *Buckets) {
	margin := max(b.count/48, 2)
	low, high := max(index-margin, 0), min(index+margin+1, b.count)
	if h.Counts == nil {
		h.First = low
	}
	low, high = min(low, h.First), max(high, h.First+len(h.Counts))
	counts := make([]uint64, high-low)
	copy(counts[h.First-low:], h.Counts)
	h.Counts, h.First = counts, low
}

func (h *Histogram) count(index int, events uint64, b *Buckets) {
	if uint(index-h.First) >= uint(len(h.Counts)) {
		h.cover(index, b)
	}
	h.Counts[index-h.First] += events
}
