package analysis

import (
	"math"
	"slices"

	"github.com/google/btree"

	"github.com/omptel/omptel/event"
)

// deviceRange is some bytes on a device. It names their buffer, because regions of several
// threads may show an address's next buffer before the end of its last.
type deviceRange struct{ buffer, start, end uint64 }

// sideOf returns the device and the range that an operation writes, or else reads or frees.
func sideOf(op *event.Operation) (int32, deviceRange) {
	device, start := op.Dest, op.DestAddress
	if op.Kind == event.FromDevice || op.Kind == event.Delete {
		device, start = op.Src, op.SrcAddress
	}
	r := deviceRange{op.Allocation, start, start + op.Bytes}
	if r.buffer == 0 { // a variable of the device's image
		r.buffer = math.MaxUint64 - uint64(uint32(device))
	}
	return device, r
}

func (r deviceRange) isValid() bool { return r.start != 0 && r.start < r.end }

func (r deviceRange) overlaps(other deviceRange) bool {
	return r.buffer == other.buffer && r.start < other.end && other.start < r.end
}

type piece[T any] struct {
	deviceRange
	value T
}

// fewRanges is how many are kept in a plain list. Between two kernels there are seldom more.
const fewRanges = 8

// ranges holds values for ranges that do not overlap.
type ranges[T any] struct {
	few   []piece[T]
	more  *btree.BTreeG[piece[T]]
	found []piece[T]
}

func (t *ranges[T]) hasMore() bool { return t.more != nil && t.more.Len() > 0 }

func (t *ranges[T]) len() int {
	if t.hasMore() {
		return len(t.few) + t.more.Len()
	}
	return len(t.few)
}

func (t *ranges[T]) put(r deviceRange, value T) {
	if len(t.few) < fewRanges {
		t.few = append(t.few, piece[T]{r, value})
		return
	}
	if t.more == nil {
		t.more = btree.NewG(8, func(a, b piece[T]) bool { return a.buffer < b.buffer || a.buffer == b.buffer && a.start < b.start })
	}
	t.more.ReplaceOrInsert(piece[T]{r, value})
}

// overlapping returns a slice that lasts until the next call of it or of take.
func (t *ranges[T]) overlapping(r deviceRange) []piece[T] {
	t.found = t.found[:0]
	for _, p := range t.few {
		if p.overlaps(r) {
			t.found = append(t.found, p)
		}
	}
	if t.hasMore() {
		t.more.DescendLessOrEqual(piece[T]{deviceRange: deviceRange{buffer: r.buffer, start: r.end - 1}}, func(p piece[T]) bool {
			if !p.overlaps(r) {
				return false
			}
			t.found = append(t.found, p)
			return true
		})
	}
	return t.found
}

// take is overlapping, and removes those.
func (t *ranges[T]) take(r deviceRange) []piece[T] {
	if len(t.overlapping(r)) > 0 {
		t.few = slices.DeleteFunc(t.few, func(p piece[T]) bool { return p.overlaps(r) })
		for i := 0; i < len(t.found) && t.hasMore(); i++ {
			t.more.Delete(t.found[i])
		}
	}
	return t.found
}

// putRest puts back what is left of a taken piece once a range is cut out. It returns the bytes that were cut.
func (t *ranges[T]) putRest(p piece[T], cut deviceRange) int64 {
	if p.start < cut.start {
		t.put(deviceRange{p.buffer, p.start, cut.start}, p.value)
	}
	if p.end > cut.end {
		t.put(deviceRange{p.buffer, cut.end, p.end}, p.value)
	}
	return int64(min(p.end, cut.end) - max(p.start, cut.start))
}

func (t *ranges[T]) clear() {
	if t.few = t.few[:0]; t.hasMore() {
		t.more.Clear(true)
	}
}

func (t *ranges[T]) each(do func(T)) {
	for _, p := range t.few {
		do(p.value)
	}
	if t.hasMore() {
		t.more.Ascend(func(p piece[T]) bool {
			do(p.value)
			return true
		})
	}
}
