package analysis

import (
	"cmp"
	"slices"
)

// maxExtentRanges is how many of a line's host ranges are remembered. The oldest makes way.
const maxExtentRanges = 16

// mappedRange is some of the host's bytes on one device.
type mappedRange struct {
	device     int32
	start, end uint64
}

func (r mappedRange) overlaps(other mappedRange) bool {
	return r.device == other.device && r.start < other.end && other.start < r.end
}

func (r mappedRange) holds(other mappedRange) bool {
	return r.device == other.device && r.start <= other.start && other.end <= r.end
}

func compareRanges(a, b mappedRange) int {
	return cmp.Or(cmp.Compare(a.device, b.device), cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end))
}

// extent is the host ranges that one line has worked on. Advice must hold for all of them.
type extent struct {
	// ranges has the latest last. Ranges that overlapped are joined.
	ranges []mappedRange
	// varies says that a range moved or changed its size, and several that two lay apart.
	varies, several bool
}

func (e *extent) add(r mappedRange) {
	if slices.Contains(e.ranges, r) {
		return
	}
	for i := range e.ranges {
		known := &e.ranges[i]
		if known.overlaps(r) {
			known.start, known.end, e.varies = min(known.start, r.start), max(known.end, r.end), true
			return
		}
	}
	e.several = e.several || slices.ContainsFunc(e.ranges, func(known mappedRange) bool { return known.device == r.device })
	if len(e.ranges) == maxExtentRanges {
		e.ranges = slices.Delete(e.ranges, 0, 1)
	}
	e.ranges = append(e.ranges, r)
}

// largest is the size of the largest range.
func (e *extent) largest() (bytes int64) {
	for _, r := range e.ranges {
		bytes = max(bytes, int64(r.end-r.start))
	}
	return bytes
}
