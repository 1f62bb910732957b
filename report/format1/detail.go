package format1

import (
	"strconv"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// Detail is what the inference needs of an activity besides its sums.
type Detail struct {
	remapped int64
	// first has the two earliest operations. A line's first two passes were never folded, so
	// these are the same in a folded run and an unfolded one.
	first [2]sample
}

// sample keeps only low bits, since a million of them must fit in memory.
type sample struct {
	start               int64
	allocation, address uint32
}

// With adds one of the activity's spans. A nil Detail has none.
func (d *Detail) With(span *saved.Span) *Detail {
	if d == nil {
		d = &Detail{}
	}
	d.remapped += max(0, span.Int(spans.KeyRemappedCount))
	first := &d.first
	if span.Folded || first[1] != (sample{}) && span.Start >= first[1].start {
		return d
	}
	first[1] = sample{span.Start, uint32(span.Int(spans.KeyAllocationID)), uint32(hostAddress(span))}
	if first[0] == (sample{}) || first[1].start < first[0].start {
		first[0], first[1] = first[1], first[0]
	}
	return d
}

// stride is the distance on the host between the first two copies.
func (d *Detail) stride() int64 {
	return int64(min(d.first[1].address-d.first[0].address, d.first[0].address-d.first[1].address))
}

func hostAddress(span *saved.Span) (address uint64) {
	switch span.Kind {
	case event.ToDevice:
		address, _ = strconv.ParseUint(span.Text(spans.KeySrcAddress), 0, 64)
	case event.FromDevice:
		address, _ = strconv.ParseUint(span.Text(spans.KeyDestAddress), 0, 64)
	}
	return address
}
