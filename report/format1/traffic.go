package format1

import (
	"maps"
	"slices"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
)

// traffic is what one process did with one item.
type traffic struct {
	Item
	allocations, copies Total
	time                time.Duration // to allocate, copy and free
	remappings          int64
	// uses counts copies and deletes, and remappedUses those of a buffer that was mapped before.
	uses, remappedUses int64
	active, copying    saved.Window
	// private says that the item is a `target` construct's, whose buffers no other line can use.
	private bool

	// These two are known only if the item takes part in every pass of its line. If not, its first
	// operations may have been folded.
	firstAllocation uint32
	consecutive     bool // the second copy is of the bytes next to the first's
}

func trafficOf(activities []Activity) []*traffic {
	regions := regionCounts(activities)
	items := map[Item]*traffic{}
	for _, a := range activities {
		if a.Detail == nil {
			continue
		}
		if items[a.Item] == nil {
			items[a.Item] = &traffic{Item: a.Item, private: regions[a.Site][event.Target] > 0}
		}
		items[a.Item].add(&a, regions[a.Site])
	}
	return slices.Collect(maps.Values(items))
}

func (t *traffic) add(a *Activity, regions map[event.Kind]int64) {
	t.time += a.Time
	if a.Kind == event.DeviceCopy {
		return
	}
	t.active = t.active.Join(a.Window)
	if a.Kind == event.Alloc {
		t.allocations.add(a.Total)
		t.remappings += a.Detail.remapped
	} else {
		t.uses += a.Count
		t.remappedUses += a.Detail.remapped
	}
	if a.Kind.IsTransfer() {
		t.copies.add(a.Total)
		t.copying = t.copying.Join(a.Window)
	}
	if onEveryPass(a.Count, regions) {
		t.firstAllocation = max(t.firstAllocation, a.Detail.first[0].allocation)
		t.consecutive = t.consecutive || a.Detail.stride() == max(1, a.meanBytes())
	}
}

// regionCounts says how often each construct ran at each site.
func regionCounts(activities []Activity) map[saved.Site]map[event.Kind]int64 {
	counts := map[saved.Site]map[event.Kind]int64{}
	for _, a := range activities {
		if a.Kind.IsRegion() {
			if counts[a.Site] == nil {
				counts[a.Site] = map[event.Kind]int64{}
			}
			counts[a.Site][a.Kind] += a.Count
		}
	}
	return counts
}

func onEveryPass(operations int64, regions map[event.Kind]int64) bool {
	for _, passes := range regions {
		if operations != passes {
			return false
		}
	}
	return true
}

// newRanges counts the mappings of a host address and size that the process had not mapped and freed before.
func (t *traffic) newRanges() int64 { return max(0, t.allocations.Count-t.remappings) }
