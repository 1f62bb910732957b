package analysis

import (
	"cmp"
	"iter"
	"slices"

	"github.com/omptel/omptel/event"
)

// maxLeaks bounds the leaks that are told apart. The rest are summed up with no site.
const maxLeaks = 1000

// Leak is the memory that one item allocated on one device and nobody freed.
type Leak struct {
	Origin       *event.Item
	Device       int32
	Count, Bytes int64
}

// Leaks sums up the buffers that were never freed, largest first. Unfreed may be nil.
func Leaks(unfreed iter.Seq[*event.Buffer]) (leaks []Leak) {
	if unfreed == nil {
		return nil
	}
	index, rest := map[Leak]int{}, Leak{Origin: &event.Item{}, Device: event.NoDevice}
	for buffer := range unfreed {
		if buffer.Global || buffer.Runtime { // these are meant to outlive main
			continue
		}
		key := Leak{Origin: buffer.Origin, Device: buffer.Device}
		if _, known := index[key]; !known && len(leaks) >= maxLeaks {
			key = rest
		}
		at, known := index[key]
		if !known {
			at, index[key], leaks = len(leaks), len(leaks), append(leaks, key)
		}
		leaks[at].Count++
		leaks[at].Bytes += int64(buffer.Bytes)
	}
	slices.SortStableFunc(leaks, func(a, b Leak) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return leaks
}
