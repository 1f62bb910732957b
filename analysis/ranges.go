package analysis

import (
	"math"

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

type piece[T any] struct {
	deviceRange
	value T
}

// ranges holds values for ranges that do not overlap.
type ranges[T any] struct {
	tree  *btree.BTreeG[piece[T]]
	found []piece[T]
}

func (t *ranges[T]) len() int {
	if t.tree == nil {
		return 0
	}
	return t.tree.Len()
}

func (t *ranges[T]) put(r deviceRange, value T) {
	if t.tree == nil {
		t.tree = btree.NewG(8, func(a, b piece[T]) bool { return a.buffer < b.buffer || a.buffer == b.buffer && a.start < b.start })
	}
	t.tree.ReplaceOrInsert(piece[T]{r, value})
}

// overlapping returns a slice that lasts until the next call of it or of take.
func (t *ranges[T]) overlapping(r deviceRange) []piece[T] {
	t.found = t.found[:0]
	if t.len() > 0 {
		t.tree.DescendLessOrEqual(piece[T]{deviceRange: deviceRange{buffer: r.buffer, start: r.end - 1}}, func(p piece[T]) bool {
			overlaps := p.buffer == r.buffer && p.end > r.start
			if overlaps {
				t.found = append(t.found, p)
			}
			return overlaps
		})
	}
	return t.found
}

// take is overlapping, and removes those.
func (t *ranges[T]) take(r deviceRange) []piece[T] {
	for _, p := range t.overlapping(r) {
		t.tree.Delete(p)
	}
	return t.found
}

func (t *ranges[T]) clear() {
	if t.len() > 0 {
		t.tree.Clear(true)
	}
}

func (t *ranges[T]) values(yield func(T) bool) {
	if t.len() > 0 {
		t.tree.Ascend(func(p piece[T]) bool { return yield(p.value) })
	}
}
