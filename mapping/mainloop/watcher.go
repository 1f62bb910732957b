package mainloop

import (
	"slices"

	"github.com/omptel/omptel/mapping/flow"
)

const (
	// The search ends after so many common events, or once an outermost loop has made surePasses.
	maxCommon, surePasses = 1 << 15, 256
	// Further events that are not common are left out.
	maxOwn = 1 << 16
	// The question is asked again whenever the sequence has grown by one part in so many.
	growth = 4
)

// Event is one run of a place.
type Event struct {
	Place Place
	// Common says that all ranks have this event, in the same order. Only such events decide on the loop.
	Common bool
	Time   int64
	// Repeats counts the further passes that an added-up pass stands for. An ordinary pass must follow it.
	Repeats int64
}

// Loop is a loop that was found.
type Loop struct {
	// Number counts the loops that were found, and is the same on all ranks.
	Number int
	// First is the place at which the first step began.
	First Place
	// Starts has the times at which the steps began until the loop was found.
	Starts []int64
	// IsAnchored says that the current step has had its anchor.
	IsAnchored bool

	// One of the anchors, which are common places, runs in each step and so numbers the steps. A step begins at
	// the opener, which is this rank's first place in a pass. If that is none, it begins at the anchor.
	choice
	opener Place
}

// Anchors says whether the place is one of those that number the steps.
func (l *Loop) Anchors(place Place) bool { return slices.Contains(l.anchors, place) }

// Opens says whether steps begin at the place.
func (l *Loop) Opens(place Place) bool {
	return place == l.opener || l.opener == none && l.Anchors(place)
}

// Step takes the next place that runs, and says whether a step begins there. If the opener and the anchors
// stop taking turns, steps begin at the anchors from then on, so that the ranks' numbers still agree.
func (l *Loop) Step(place Place) (begins, opensElsewhere bool) {
	isAnchor := l.Anchors(place)
	if !isAnchor && place != l.opener {
		return false, false
	}
	begins, l.IsAnchored = l.IsAnchored, isAnchor
	if opensElsewhere = begins == isAnchor && l.opener != none; opensElsewhere {
		l.opener = none
	}
	return begins, opensElsewhere
}

func (l *Loop) count(e Event) {
	if begins, _ := l.Step(e.Place); begins {
		l.Starts = append(l.Starts, e.Time)
	}
}

// Change says that the loop is no longer the same.
type Change struct {
	// Ended is when the loop so far came to its end. It is 0 if there was none, or if that loop was a mistake.
	Ended int64
	// Retracts says that the loops which ended earlier were mistakes too, since one of them runs again.
	Retracts bool
	// Loop is nil if there is no clear one now.
	Loop *Loop
}

// Watcher follows one process's events. The zero value is ready.
type Watcher struct {
	code code
	// log has the events of this search, and common the places of the common ones.
	log    []Event
	common history
	// askAt is the length of common at which the loop is next looked for.
	askAt int
	// sum has the events of an added-up pass until it is complete.
	sum []Event

	loop   *Loop
	change *Change
	// loops counts the choices that the common events have given, and latest has the anchors of the last answer.
	loops  int
	latest []Place
	// ended has an anchor of each loop in the log that has ended, and closed those of the earlier searches.
	ended, closed []Place
	// settled is nil while the search goes on.
	settled *settled
}

// settled is all that is kept once the search is over, to see where the loop ends.
type settled struct {
	// last is the common place that ran last, and turns counts the passes that have begun since an anchor ran.
	last  Place
	turns int
	// outside has the rank's own events since the last one in the loop.
	outside []Event
}

// Locate tells where a place is in the code, before the place runs there. The call may be nil.
func (w *Watcher) Locate(place Place, call *flow.Call) { w.code.add(place, call) }

// HasGivenUp says that there is no loop, and that further events would change nothing.
func (w *Watcher) HasGivenUp() bool { return w.settled != nil && w.loop == nil }

// Add takes the next event, and returns nil unless the loop has changed. A new loop has counted this event.
func (w *Watcher) Add(e Event) *Change {
	w.add(e)
	return w.takeChange()
}

// Finish gives the last word, once the process has ended.
func (w *Watcher) Finish() *Change {
	if w.settled == nil {
		w.ask()
	}
	return w.takeChange()
}

func (w *Watcher) takeChange() (change *Change) {
	if change = w.change; change != nil {
		w.change = nil
	}
	return change
}

func (w *Watcher) add(e Event) {
	switch {
	case w.settled != nil:
		w.watchForEnd(e)
	case e.Repeats > 0:
		w.sum = append(w.sum, e)
	case len(w.sum) > 0:
		w.unfold(e)
	case !e.Common:
		if len(w.log)-len(w.common.sequence) < maxOwn {
			w.record(e)
		}
		w.countStep(e)
	case slices.Contains(w.closed, e.Place):
		// A loop that had ended runs again, so there is another around it. The log no longer has that one's first pass.
		w.retract()
		w.settle()
	default:
		w.record(e)
		w.common.add(e.Place)
		w.countStep(e)
		if length := len(w.common.sequence); length >= w.askAt {
			w.askAt = min(length+length/growth+1, maxCommon)
			if w.ask(); length == maxCommon || w.loop != nil && w.loop.isOutermost && w.common.byPlace[w.loop.anchors[0]].count >= surePasses {
				w.settle()
			}
		}
	}
}

// record doubles the log when it is full, which leaves less garbage than append's own small steps.
func (w *Watcher) record(e Event) {
	if len(w.log) == cap(w.log) {
		w.log = slices.Grow(w.log, len(w.log)+1)
	}
	w.log = append(w.log, e)
}

// countStep keeps a loop up to date that was found among added-up events, and has not been announced yet.
func (w *Watcher) countStep(e Event) {
	if w.change != nil && w.change.Loop != nil {
		w.change.Loop.count(e)
	}
}

// unfold adds each pass of the sum, at even times, and then the event that follows them.
func (w *Watcher) unfold(next Event) {
	sum, start := w.sum, w.sum[0].Time
	if w.sum = nil; len(w.log) > 0 {
		start = min(start, w.log[len(w.log)-1].Time)
	}
	for len(sum) > 0 {
		// Two sums with no ordinary pass between them are of the same pass, so they may be taken for one.
		length := 1
		for length < len(sum) && sum[length].Repeats == sum[0].Repeats {
			length++
		}
		w.repeat(sum[:length], start)
		start, sum = sum[length-1].Time, sum[length:]
	}
	w.add(next)
}

func (w *Watcher) repeat(pass []Event, start int64) {
	times, end := pass[0].Repeats+1, pass[len(pass)-1].Time
	hasCommon := slices.ContainsFunc(pass, func(e Event) bool { return e.Common })
	for i := int64(0); i < times && !w.HasGivenUp() && (hasCommon || len(w.log) < maxOwn); i++ {
		for _, e := range pass {
			e.Time, e.Repeats = start+(e.Time-start)/times+(end-start)/times*i, 0
			w.add(e)
		}
	}
}

func (w *Watcher) ask() {
	running := w.common.running()
	chosen := w.number(w.code.choose(&w.common, running, w.log))
	isRunning := func(place Place) bool {
		return slices.ContainsFunc(running, func(t track) bool { return t.place == place })
	}
	if old := w.loop; old != nil {
		if chosen != nil && slices.Equal(chosen.anchors, old.anchors) {
			old.choice = *chosen
			return
		}
		var ended int64
		if !slices.ContainsFunc(old.anchors, isRunning) {
			ended, w.ended = w.endOf(old), append(w.ended, old.anchors[0])
		}
		w.leave(ended)
	}
	if slices.ContainsFunc(w.ended, isRunning) {
		w.retract()
	}
	if chosen != nil {
		w.enter(*chosen)
	}
}

// number counts a new choice, and returns nil if this rank rejects it. A rejected one counts too, so that
// the next loop has the same number on all ranks.
func (w *Watcher) number(chosen *choice) *choice {
	if chosen == nil {
		w.latest = nil
		return nil
	}
	if !slices.Equal(chosen.anchors, w.latest) {
		w.loops, w.latest = w.loops+1, chosen.anchors
	}
	if chosen.hasUnseenPasses {
		return nil
	}
	return chosen
}

// endOf ends a loop's last step where something new first ran.
func (w *Watcher) endOf(l *Loop) int64 {
	last := len(w.log) - 1
	for !l.Anchors(w.log[last].Place) {
		last--
	}
	known := w.placesIn(w.log[:last+1])
	if at := slices.IndexFunc(w.log[last:], func(e Event) bool { return !known[e.Place] }); at >= 0 {
		return w.log[last+at].Time
	}
	return w.log[min(last+1, len(w.log)-1)].Time
}

// placesIn says by Place whether it is among the events.
func (w *Watcher) placesIn(events []Event) []bool {
	isAmong := make([]bool, len(w.code.copies))
	for _, e := range events {
		isAmong[e.Place] = true
	}
	return isAmong
}

func (w *Watcher) leave(ended int64) {
	if w.loop = nil; w.change == nil {
		w.change = &Change{Ended: ended}
	}
	w.change.Loop = nil
}

func (w *Watcher) retract() {
	w.leave(0)
	w.change.Retracts, w.ended = true, nil
}

func (w *Watcher) enter(chosen choice) {
	l := &Loop{Number: w.loops, choice: chosen, IsAnchored: true}
	first := w.findOpener(l)
	l.First = w.log[first].Place
	for _, e := range w.log[first:] {
		l.count(e)
	}
	if w.change == nil {
		w.change = &Change{}
	}
	w.loop, w.change.Loop = l, l
}

// findOpener takes the earliest place of the first pass that has run exactly once between each two anchors.
// It returns the position in the log at which the first step began.
func (w *Watcher) findOpener(l *Loop) (at int) {
	first := slices.IndexFunc(w.log, func(e Event) bool { return l.Anchors(e.Place) })
	// runs counts each place of the loop as long as it has run once in every pass. After that it is -1.
	runs, passes, inPass := map[Place]int{}, 0, map[Place]int{}
	for _, e := range w.log[first+1:] {
		if !l.Anchors(e.Place) {
			inPass[e.Place]++
			continue
		}
		for place, times := range inPass {
			if times == 1 && runs[place] == passes {
				runs[place]++
			} else {
				runs[place] = -1
			}
		}
		clear(inPass)
		passes++
	}
	l.opener, at = none, first
	seen := map[Place]bool{}
	for i := first - 1; i >= 0 && runs[w.log[i].Place] != 0; i-- {
		if place := w.log[i].Place; runs[place] == passes {
			if seen[place] {
				break
			}
			seen[place], l.opener, at = true, place, i
		}
	}
	return at
}

func (w *Watcher) settle() {
	w.settled = &settled{last: none}
	w.log, w.common = nil, history{}
}

// watchForEnd is all the work on an event once the search is over. The loop has ended when a common
// place outside it runs, or when a whole pass has gone by without an anchor.
func (w *Watcher) watchForEnd(e Event) {
	s, l := w.settled, w.loop
	if l == nil {
		return
	}
	isInside := l.body.holds(e.Place)
	switch {
	case isInside:
		s.outside = s.outside[:0]
	case !e.Common && len(s.outside) < maxOwn:
		s.outside = append(s.outside, e)
	}
	if e.Common && isInside {
		if s.last != none && l.body.turnsBetween(s.last, e.Place) {
			s.turns++
		}
		if s.last = e.Place; s.turns < 2 && l.Anchors(e.Place) {
			s.turns = 0
		}
	}
	if !e.Common || isInside && s.turns < 2 {
		w.countStep(e)
		return
	}
	since := append(s.outside, e) //nolint:gocritic // the settled state ends here
	w.leave(since[0].Time)
	w.settled, w.askAt, w.ended, w.closed = nil, 0, nil, append(w.closed, l.anchors[0])
	for _, e := range since {
		w.add(e)
	}
}
