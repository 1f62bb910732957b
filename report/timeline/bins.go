package timeline

import "slices"

// bins holds the nanoseconds of each painted layer in equal slices of time. A bin's width is a power
// of two and it begins at a multiple of that, so that bins merge exactly as the row grows.
type bins struct {
	shift uint  // the width's logarithm
	first int64 // the start of cells[0], in widths
	cells [][painted]float64
}

// add spreads some time evenly from start to end, in at most limit bins for the whole row.
func (b *bins) add(layer layer, start, end int64, time float64, limit int) {
	end = max(end, start+1)
	b.cover(start, end-1, limit)
	density := time / float64(end-start)
	for at := start; at < end; {
		step := min(end-at, 1<<b.shift-at&(1<<b.shift-1))
		b.cells[at>>b.shift-b.first][layer] += density * float64(step)
		at += step
	}
}

func (b *bins) cover(first, last int64, limit int) {
	if len(b.cells) > 0 {
		first, last = min(first, b.first<<b.shift), max(last, (b.first+int64(len(b.cells))-1)<<b.shift)
	}
	shift := b.shift
	for last>>shift-first>>shift >= int64(limit) {
		shift++
	}
	count := int(last>>shift - first>>shift + 1)
	if shift == b.shift && first>>shift == b.first {
		b.cells = slices.Grow(b.cells, count-len(b.cells))[:count]
		return
	}
	cells := make([][painted]float64, count)
	for i, cell := range b.cells {
		for layer, time := range cell {
			cells[(b.first+int64(i))>>(shift-b.shift)-first>>shift][layer] += time
		}
	}
	*b = bins{shift, first >> shift, cells}
}
