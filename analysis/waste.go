package analysis

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

// Waste is the totals of one process. Each kind is counted on its own, so one copy may be in several.
type Waste struct {
	ByKind map[string]Wasted
	// Content says whether copies were to be hashed.
	Content          bool
	Hashed, Unhashed int64
}

// Wasted is the total of one kind of waste.
type Wasted struct {
	Cost
	// Worst is the item with the most bytes of it, or nil.
	Worst  *event.Item
	byItem []int64
}

func (w *Wasted) book(item *event.Item, cost Cost, times int64) {
	w.add(cost, times)
	if item == nil {
		return
	}
	*pool.At(&w.byItem, item.Index) += times * cost.Bytes
	if w.Worst == nil || w.byItem[item.Index] > w.byItem[w.Worst.Index] {
		w.Worst = item
	}
}

// ExpectContent says that the library hashes copies. It is for before the first event.
func (a *Analysis) ExpectContent() { a.content.on, a.content.freed = true, map[mirrorKey]*mirror{} }

// Waste returns the totals so far.
func (a *Analysis) Waste() Waste {
	c := a.content
	w := Waste{
		ByKind:  map[string]Wasted{DuplicateTransfer: c.history.duplicates, RoundTrip: c.history.roundTrips},
		Content: c.on, Hashed: c.hashed, Unhashed: c.unhashed,
	}
	if !a.blind.lost {
		w.ByKind[UnusedAllocation], w.ByKind[UnusedTransfer] = a.unused.allocations, a.unused.transfers
	}
	return w
}
