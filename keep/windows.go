package keep

// This file chooses the windows of wall time that a process keeps whole where it has no steps.
//
// No one length suits every program, and ranks cannot agree on one. So each period of the wall
// clock is cut into windows, each ending four times as far in as the one before, and a rank keeps
// as many of them as it can pay for. A process alone has one window, which ends when the period's
// spans are spent.

import (
	"math"
	"time"
)

const (
	// MinPeriod is the time from one kept window to the next. It is longer for a rate so low that a
	// period would earn under minPeriodSpans.
	MinPeriod      = int64(4 * time.Second)
	minPeriodSpans = 112
	// WindowsInPeriod is how many windows ranks can share in each period.
	WindowsInPeriod = 7
)

// Window is a stretch of wall time that has the same number on all ranks. The zero value is none.
type Window struct {
	Number   uint64
	From, To int64
}

type period struct {
	number int64
	// keptFor is how much of it the process can pay for, going by the period before.
	keptFor int64
	// left is how many more spans it may take.
	left float64
	// paidRoots has a bit for each of its windows whose root span was paid for.
	paidRoots uint
}

type windows struct {
	// inUse says that what is in no step goes into windows from now on.
	inUse, shared bool
	rate          float64
	length        int64
	// Events come at their end, so the period before the latest stays open too.
	latest, previous period
	// demand is the process's at the time since.
	demand, since int64
}

func newWindows(rate float64, shared bool, start int64) windows {
	ws := windows{rate: rate, shared: shared, length: MinPeriod, since: start}
	if rate > 0 {
		ws.length = max(MinPeriod, int64(minPeriodSpans/rate)*int64(time.Second))
	}
	return ws
}

func (ws *windows) earnedInPeriod(now int64) float64 {
	return ws.rate * float64(max(now-ws.since, 0)) * 1e-9
}

// endOf gives how far into its period a window ends.
func (ws *windows) endOf(index int) int64 {
	if !ws.shared {
		return ws.length
	}
	return ws.length >> (2 * (WindowsInPeriod - 1 - index))
}

// periodAt returns nil for a time that is too long ago.
func (c *Chooser) periodAt(time int64) *period {
	ws := &c.windows
	if number := time / ws.length; number > ws.latest.number {
		next := period{number: number}
		if ws.inUse { // else the first spans have just run out, in the middle of the period
			allowance := min(ws.rate*float64(ws.length)*1e-9, c.budget.balance)
			fits := allowance / float64(max(c.demand.total-ws.demand, 1)) * float64(time-ws.since)
			for i := 0; i < WindowsInPeriod && (i == 0 || float64(ws.endOf(i)) <= fits); i++ {
				next.keptFor = ws.endOf(i)
			}
			// Ranks that stop in the middle of a window leave it incomplete, so they may overrun.
			if next.left = allowance; ws.shared {
				next.left *= 2
			}
		}
		ws.previous, ws.latest, ws.demand, ws.since = ws.latest, next, c.demand.total, time
	}
	switch ws.inUse = true; time / ws.length {
	case ws.latest.number:
		return &ws.latest
	case ws.previous.number:
		return &ws.previous
	}
	return nil
}

// judgeInWindow is for an event that began at this time. Unless it is open to being sent, it only gets its window.
func (c *Chooser) judgeInWindow(start int64, spans float64, open bool) (Verdict, Window) {
	ws, p, quiet := &c.windows, c.periodAt(start), !c.IsBusy()
	if p == nil || quiet && !ws.shared {
		if open && quiet && c.budget.pay(spans, 0) {
			return Alone, Window{}
		}
		return Fold, Window{}
	}
	index, begins := 0, p.number*ws.length
	for start-begins >= ws.endOf(index) {
		index++
	}
	w := Window{Number: uint64(p.number)*WindowsInPeriod + uint64(index), From: begins, To: begins + ws.endOf(index)}
	if index > 0 {
		w.From += ws.endOf(index - 1)
	}
	if p.paidRoots&(1<<index) == 0 {
		spans++
	}
	if open && (quiet || start-begins < p.keptFor && p.left > 0) {
		if c.budget.pay(spans, 0) {
			p.left, p.paidRoots = p.left-spans, p.paidRoots|1<<index
			return Whole, w
		}
		p.left = 0
	}
	if !ws.shared {
		return Fold, Window{}
	}
	return Fold, w
}

func (c *Chooser) quietUntilWindow(now int64) int64 {
	ws, p := &c.windows, c.periodAt(now)
	switch {
	case ws.rate == 0:
		return math.MaxInt64
	case p == nil || now%ws.length < p.keptFor && p.left > 0:
		return now
	}
	return (p.number + 1) * ws.length
}

// JoinWindows makes a rank go by windows although it is still at its first spans, as its busier peers do.
func (c *Chooser) JoinWindows(now int64) {
	if c.windows.shared && c.options.Rate > 0 && c.steps.current == nil {
		c.periodAt(now)
	}
}

// UsesWindows says that events are now kept by windows, and not by steps or for being the first.
func (c *Chooser) UsesWindows() bool { return c.windows.inUse }

// OldestWindow returns the number of the oldest window that events may still be put in.
func (c *Chooser) OldestWindow(now int64) uint64 {
	if c.windows.inUse {
		c.periodAt(now)
	}
	return uint64(max(now/c.windows.length-1, 0)) * WindowsInPeriod
}
