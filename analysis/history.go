package analysis

import "github.com/omptel/omptel/event"

// historyEntries is the size of one generation. A copy makes at most two entries.
const historyEntries = 1 << 16

// passage is some content on its way. With no source it stands for any that reached there.
type passage struct {
	hash      uint64
	src, dest int32
}

// history counts duplicates and round trips by content alone, whichever variable held it. It
// remembers at least the last historyEntries/2 copies.
type history struct {
	// These count the passages that have not yet returned.
	recent, older          map[passage]int64
	duplicates, roundTrips Wasted
}

func (h *history) note(op *event.Operation) (duplicate, roundTrip bool) {
	if len(h.recent) >= historyEntries || h.recent == nil {
		clear(h.older)
		if h.recent, h.older = h.older, h.recent; h.recent == nil {
			h.recent = map[passage]int64{}
		}
	}
	hash := op.Content.Copied.Hash
	arrival, there, back := passage{hash, event.NoDevice, op.Dest}, passage{hash, op.Src, op.Dest}, passage{hash, op.Dest, op.Src}
	if duplicate = h.count(arrival) > 0; duplicate {
		h.duplicates.book(op.Item, costOf(op), 1)
	}
	if away := h.count(back); away > 0 {
		h.recent[back], roundTrip = away-1, true
		h.roundTrips.book(op.Item, costOf(op), 1)
	}
	h.recent[arrival], h.recent[there] = 1, h.count(there)+1
	return duplicate, roundTrip
}

func (h *history) count(p passage) int64 {
	if count, known := h.recent[p]; known {
		return count
	}
	return h.older[p]
}
