package spans

import (
	"maps"
	"slices"

	"github.com/omptel/omptel/keep"
)

// A peer's first messages in a window may have been sent before it, and so get no link.
const unlinkedMessages = 4

// window is the trace of one keep.Window, which the ranks share.
type window struct {
	part
	to int64
	// received counts the messages from each peer.
	received map[int32]int
}

// windows holds those that are open.
type windows struct {
	router *router
	open   map[uint64]*window
	// lastFolded is when the latest event began that was left out of its window.
	lastFolded int64
}

// enter returns the trace for an event that began at this time, or nil if it is not sent in a window.
func (ws *windows) enter(in keep.Window, verdict keep.Verdict, start int64) *window {
	if in.To == 0 {
		return nil
	}
	w := ws.open[in.Number]
	if verdict != keep.Whole {
		ws.lastFolded = max(ws.lastFolded, start)
	}
	if w == nil && verdict != keep.Fold {
		w = &window{to: in.To, received: map[int32]int{}}
		ws.router.openWindow(w, in.Number)
		w.thinned, ws.open[in.Number] = ws.lastFolded >= in.From, w
	}
	if verdict == keep.Fold {
		if w != nil {
			w.thinned = true
		}
		return nil
	}
	return w
}

func (ws *windows) closeBefore(number uint64) {
	if len(ws.open) == 0 {
		return
	}
	for _, open := range slices.Sorted(maps.Keys(ws.open)) {
		if open < number {
			ws.router.closeWindow(ws.open[open])
			delete(ws.open, open)
		}
	}
}

// mayLink says whether a message that came in the window was surely sent in it too.
func (w *window) mayLink(peer int) bool {
	w.received[int32(peer)]++
	return w.received[int32(peer)] > unlinkedMessages
}
