package totals

import (
	"math/bits"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

// maxPeer is far above any machine's ranks, and bounds what a damaged record can cost.
const maxPeer = 1 << 24

// Messages is some messages that were sent.
type Messages struct{ Count, Bytes int64 }

// Traffic adds up the point-to-point messages that a rank sends.
type Traffic struct {
	// BySize[k] has those of at most 1<<k bytes that are too large for the class before.
	BySize [64]Messages
	// Elsewhere has those whose receiver is not known to be a rank of this world.
	Elsewhere Messages
	// pages holds them by peer. A rank with few peers in a large world needs few pages.
	pages []*[256]Messages
}

// Add takes any call.
func (t *Traffic) Add(c *event.Call) {
	if !c.Sent {
		return
	}
	bytes := max(c.Message.Bytes, 0)
	for _, sum := range [...]*Messages{t.toPeer(c.Message.Peer), &t.BySize[bits.Len64(uint64(max(bytes, 1)-1))]} {
		sum.Count, sum.Bytes = sum.Count+c.Times(), sum.Bytes+bytes*c.Times()
	}
}

func (t *Traffic) toPeer(peer int32) *Messages {
	if peer < 0 || peer >= maxPeer {
		return &t.Elsewhere
	}
	page := pool.At(&t.pages, int(peer>>8))
	if *page == nil {
		*page = new([256]Messages)
	}
	return &(*page)[peer&255]
}

// ByPeer yields the world ranks that were sent anything, in order.
func (t *Traffic) ByPeer(yield func(int, Messages) bool) {
	for number, page := range t.pages {
		for i := 0; page != nil && i < len(page); i++ {
			if page[i].Count > 0 && !yield(number<<8|i, page[i]) {
				return
			}
		}
	}
}
