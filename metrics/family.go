package metrics

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/totals"
)

// family is the series of one metric. One that has been sent under its own labels is so for good:
// the limit then holds for the whole run, and no cumulative value ever falls.
type family struct {
	sent []sentSeries
	// others hold one interval each, and then go into overflow, which is among the sent.
	others   []*totals.Series
	overflow *totals.Series
}

type sentSeries struct {
	*totals.Series
	// since is when its values began, and read its Sum after the last reading.
	since, read int64
}

// admit lets the costliest of the others be sent. A program's costliest sites may come late, so
// until the last reading a quarter of the limit is kept for those that cost, in this interval,
// more than twice the mean.
func (f *family) admit(limit int, last bool, since int64) {
	slices.SortStableFunc(f.others, func(a, b *totals.Series) int { return cmp.Compare(b.Sum, a.Sum) })
	own, cost := 0, int64(0)
	for _, s := range f.sent {
		if s.Series != f.overflow {
			own, cost = own+1, cost+s.Sum-s.read
		}
	}
	for ; len(f.others) > 0 && own < limit; own++ {
		next := f.others[0]
		if own >= limit-limit/4 && !last && next.Sum/2 <= cost/int64(own) {
			break
		}
		cost += next.Sum
		f.sent, f.others = append(f.sent, sentSeries{Series: next, since: since}), f.others[1:]
	}
}

func (f *family) spill(buckets *totals.Buckets, since int64) {
	for _, s := range f.others {
		if f.overflow == nil {
			if f.overflow = (&totals.Series{}); s.Histogram != nil {
				f.overflow.Histogram = totals.NewHistogram()
			}
			f.sent = append(f.sent, sentSeries{Series: f.overflow, since: since})
		}
		f.overflow.Absorb(s, buckets)
	}
}

func (f *family) read(delta bool, now int64) []point {
	points := make([]point, 0, len(f.sent))
	for i := range f.sent {
		s := &f.sent[i]
		p := point{labels: &s.Labels, at: s.Location, since: s.since, sum: s.Sum}
		if s.Series == f.overflow {
			p.labels = nil
		}
		if h := s.Histogram; h != nil && !h.Empty() {
			p.histogram = trimmed(h)
			h.NextInterval()
		}
		if p.histogram != nil || s.Histogram == nil && (!delta || p.sum != 0) {
			points = append(points, p)
		}
		if delta {
			s.Clear()
			s.since = now
		}
		s.read = s.Sum
	}
	return points
}

// trimmed copies a histogram that is not empty, without the empty buckets at its ends.
func trimmed(h *totals.Histogram) *totals.Distribution {
	copied := h.Distribution
	for copied.Counts[0] == 0 {
		copied.Counts, copied.First = copied.Counts[1:], copied.First+1
	}
	for copied.Counts[len(copied.Counts)-1] == 0 {
		copied.Counts = copied.Counts[:len(copied.Counts)-1]
	}
	copied.Counts = slices.Clone(copied.Counts)
	return &copied
}
