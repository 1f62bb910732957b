package spans

import "time"

// This file chooses the windows of wall time that a process keeps whole where it has no steps.
//
// No one length suits every program, and ranks cannot agree on one. So each period of the wall
// clock is cut into windows, each ending four times as far in as the one before, and a rank keeps
// as many of them as its rate allows. A process alone has one window, which ends when the period's
// spans are spent.

const (
	minPeriod      = int64(4 * time.Second)
	minPeriodSpans = 160
	sharedWindows  = 7
	// A peer's first messages in a window may have been sent before it, and so get no link.
	unlinkedMessages = 4
)

// window is one trace that the ranks share.
type window struct {
	part
	from, to int64
	// received counts the messages from each peer.
	received map[int32]int
}

type period struct {
	number int64
	// keptFor is how much of it fits into the rate, going by the period before.
	keptFor       int64
	spent, demand int64
	windows       [sharedWindows]window
}

type windows struct {
	budget *budget
	router *router
	shared bool
	length int64
	// allowance is the spans of one period.
	allowance int64
	// Events come at their end, so the period before the latest stays open too.
	periods [2]period
	latest  int64
	// since is when the demand was last noted, and lastFolded when the last event that had no window began.
	since, lastFolded int64
	// began is when the first event was judged by windows.
	began int64
}

func newWindows(b *budget, rt *router) windows {
	ws := windows{budget: b, router: rt, shared: rt.shares.ranks > 1, length: minPeriod}
	if b.rate > 0 && !b.outliersOnly {
		ws.length = max(minPeriod, int64(minPeriodSpans/b.rate)*int64(time.Second))
		ws.allowance = int64(burstShare * b.rate * float64(ws.length) * 1e-9)
	}
	return ws
}

// advance begins the period of this time, unless it has begun.
func (ws *windows) advance(now int64) {
	if now < (ws.latest+1)*ws.length {
		return
	}
	demand := float64(ws.budget.demand - ws.periods[ws.latest%2].demand)
	keptFor := min(float64(ws.allowance)/max(demand, 1)*float64(now-ws.since), float64(ws.length))
	ws.latest, ws.since = now/ws.length, now
	for i := range ws.periods {
		if p := &ws.periods[i]; p.number < ws.latest-1 {
			ws.closePeriod(p)
		}
	}
	p := &ws.periods[ws.latest%2]
	p.number, p.keptFor, p.spent, p.demand = ws.latest, int64(keptFor), 0, ws.budget.demand
	if earned := now - ws.began; !ws.shared && earned < ws.length {
		p.spent = ws.allowance - ws.allowance*max(earned, 0)/ws.length
	}
}

func (ws *windows) closePeriod(p *period) {
	for i := range p.windows {
		ws.router.closeWindow(&p.windows[i])
	}
}

func (ws *windows) close() {
	for i := range ws.periods {
		ws.closePeriod(&ws.periods[i])
	}
}

// admit says whether an event that began at this time is sent, and gives the window for it if it is
// sent for any reason. One that began long ago has none.
func (ws *windows) admit(start int64, spans int) (*window, bool) {
	if ws.began == 0 { // the free spans have just run out, and nothing is earned yet
		ws.advance(start)
		ws.began, ws.periods[ws.latest%2].spent = start, 2*ws.allowance
	}
	ws.advance(start)
	p := &ws.periods[ws.latest%2]
	if start < p.number*ws.length {
		p = &ws.periods[(ws.latest+1)%2]
	}
	offset, relaxed := start-p.number*ws.length, !ws.budget.exceeded
	if offset < 0 || offset >= ws.length || ws.allowance == 0 && relaxed || !ws.shared && (relaxed || p.spent >= ws.allowance) {
		return nil, relaxed
	}
	index, from, to := 0, int64(0), ws.length
	if ws.shared {
		for to >>= 2 * (sharedWindows - 1); offset >= to && index < sharedWindows-1; index++ {
			from, to = to, 4*to
		}
	}
	w := &p.windows[index]
	if !w.open {
		w.number, w.from, w.to = uint64(p.number)*sharedWindows+uint64(index), p.number*ws.length+from, p.number*ws.length+to
	}
	if !relaxed && ws.shared && (index > 0 && to > p.keptFor || p.spent >= 2*ws.allowance) {
		w.thinned, ws.lastFolded = w.open, max(ws.lastFolded, start)
		return w, false
	}
	p.spent += int64(spans)
	return w, true
}

// enter opens the window for its first event.
func (ws *windows) enter(w *window) *window {
	if w != nil && !w.open {
		ws.router.openWindow(w)
		w.thinned = ws.shared && ws.lastFolded >= w.from
	}
	return w
}

// mayLink says whether a message that came in the window was surely sent in it too.
func (w *window) mayLink(peer int) bool {
	w.received[int32(peer)]++
	return w.received[int32(peer)] > unlinkedMessages
}
