package mainloop

import "slices"

const (
	// After so many common events the loop is settled, and is only watched for its end.
	maxCommon = 1 << 15
	// Further events that are not common are left out.
	maxOwn = 1 << 16
	// The question is asked again whenever the sequence has grown by one part in so many.
	growth = 8
	// A settled loop has ended when its anchor stays away for so many times its longest pass, and for
	// at least leastAbsence common events.
	absenceFactor, leastAbsence = 16, 1024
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
	// Anchor is a common place that runs once in each step, and so numbers the steps. Opener is this rank's
	// first place in a pass, at which its steps begin. It may be the anchor.
	Anchor, Opener Place
	// Starts has the times at which the steps began until the loop was found. IsAnchored says that the
	// last of these steps has had its anchor.
	Starts     []int64
	IsAnchored bool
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
	// log has the events so far, and common the places of the common ones.
	log    []Event
	common history
	// askAt is the length of common at which the loop is next looked for.
	askAt int
	// sum has the events of an added-up pass until it is complete.
	sum []Event

	loop   *Loop
	loops  int
	change *Change
	// ended has the anchors of the loops in the log that have ended.
	ended []Place
	// settled is nil until the log is full.
	settled *settled
}

// settled is what is kept of the events since the anchor last ran.
type settled struct {
	// known has the places that ran before.
	known            map[Place]bool
	since            []Event
	absence, allowed int64
	// inSum says that the anchor was in the added-up pass that is under way.
	inSum bool
}

// HasGivenUp says that there is no loop, and that further events would change nothing.
func (w *Watcher) HasGivenUp() bool { return w.settled != nil && w.loop == nil }

// Add takes the next event, and returns nil unless the loop has changed. A new loop has counted this event.
func (w *Watcher) Add(e Event) *Change {
	w.add(e)
	return w.takeChange()
}

// Finish gives the last word, once the process has ended.
func (w *Watcher) Finish() *Change {
	if s := w.settled; s != nil && w.loop != nil {
		if anchor, found := Find(commonPlaces(s.since)); found && !s.known[anchor] {
			w.restart()
		}
	}
	if w.settled == nil {
		w.ask()
	}
	return w.takeChange()
}

func (w *Watcher) takeChange() (change *Change) {
	change, w.change = w.change, nil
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
	case e.Common:
		w.record(e)
		w.common.add(e.Place)
		w.countStep(e)
		if length := w.common.length; length >= w.askAt {
			w.askAt = min(length+length/growth+1, maxCommon)
			if w.ask(); length == maxCommon {
				w.settle()
			}
		}
	default:
		if len(w.log)-w.common.length < maxOwn {
			w.record(e)
		}
		w.countStep(e)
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

func (l *Loop) count(e Event) {
	if l.Step(e.Place) {
		l.Starts = append(l.Starts, e.Time)
	}
}

// Step takes the next place that runs, and says whether a step begins there. If the opener and the anchor
// stop taking turns, the anchor becomes the opener, so that the ranks' numbers still agree.
func (l *Loop) Step(place Place) (begins bool) {
	switch place {
	case l.Anchor:
		if begins = l.IsAnchored; begins {
			l.Opener = l.Anchor
		}
		l.IsAnchored = true
	case l.Opener:
		if begins = l.IsAnchored; !begins {
			l.Opener = l.Anchor
		}
		l.IsAnchored = false
	}
	return begins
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

func commonPlaces(events []Event) (places []Place) {
	for _, e := range events {
		if e.Common {
			places = append(places, e.Place)
		}
	}
	return places
}

func (w *Watcher) ask() {
	tracks := w.common.running()
	anchor, found := outermost(tracks)
	isRunning := func(place Place) bool {
		return slices.ContainsFunc(tracks, func(t *track) bool { return t.place == place })
	}
	if old := w.loop; old != nil {
		if found && anchor == old.Anchor {
			return
		}
		var ended int64
		if !isRunning(old.Anchor) {
			last := len(w.log) - 1
			for w.log[last].Place != old.Anchor {
				last--
			}
			ended, w.ended = endOf(placesOf(w.log[:last+1]), w.log[last:]), append(w.ended, old.Anchor)
		}
		w.leave(ended)
	}
	if slices.ContainsFunc(w.ended, isRunning) {
		w.leave(0)
		w.change.Retracts, w.ended = true, nil
	}
	if found {
		w.enter(anchor)
	}
}

func placesOf(events []Event) map[Place]bool {
	places := map[Place]bool{}
	for _, e := range events {
		places[e.Place] = true
	}
	return places
}

// endOf ends a loop's last step where something new first ran.
func endOf(known map[Place]bool, since []Event) int64 {
	if at := slices.IndexFunc(since, func(e Event) bool { return !known[e.Place] }); at >= 0 {
		return since[at].Time
	}
	return since[min(1, len(since)-1)].Time
}

func (w *Watcher) leave(ended int64) {
	if w.loop = nil; w.change == nil {
		w.change = &Change{Ended: ended}
	}
	w.change.Loop = nil
}

func (w *Watcher) enter(anchor Place) {
	w.loops++
	opener, first := w.opener(anchor)
	w.loop = &Loop{Number: w.loops, Anchor: anchor, Opener: opener, IsAnchored: true}
	for _, e := range w.log[first:] {
		w.loop.count(e)
	}
	if w.change == nil {
		w.change = &Change{}
	}
	w.change.Loop = w.loop
}

// opener returns the earliest place of the first pass that has run exactly once between each two anchors,
// and its position in the log.
func (w *Watcher) opener(anchor Place) (opener Place, at int) {
	first := slices.IndexFunc(w.log, func(e Event) bool { return e.Place == anchor })
	// runs counts each place of the loop as long as it has run once in every pass. After that it is -1.
	runs, passes, inPass := map[Place]int{}, 0, map[Place]int{}
	for _, e := range w.log[first+1:] {
		if e.Place != anchor {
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
	opener, at = anchor, first
	seen := map[Place]bool{}
	for i := first - 1; i >= 0 && runs[w.log[i].Place] != 0; i-- {
		if place := w.log[i].Place; runs[place] == passes {
			if seen[place] {
				break
			}
			seen[place], opener, at = true, place, i
		}
	}
	return opener, at
}

func (w *Watcher) settle() {
	log, common := w.log, w.common
	w.log, w.common, w.settled = nil, history{}, &settled{known: placesOf(log)}
	if w.loop == nil {
		return
	}
	anchors := common.byPlace[w.loop.Anchor]
	w.settled.allowed = max(leastAbsence, absenceFactor*int64(anchors.longestGap()))
	for i, e := range slices.Backward(log) {
		if e.Place == w.loop.Anchor {
			w.settled.since, w.settled.absence = slices.Clone(log[i:]), int64(common.length-1-anchors.last())
			break
		}
	}
}

func (w *Watcher) watchForEnd(e Event) {
	s := w.settled
	if w.loop == nil {
		return
	}
	w.countStep(e)
	summed := e.Repeats > 0
	if e.Place == w.loop.Anchor {
		s.since, s.absence, s.inSum = s.since[:0], -1, summed
	}
	if s.inSum = s.inSum && summed; s.inSum { // only the last of the passes comes after the anchor
		e.Repeats = 0
	}
	if e.Common || len(s.since) < maxOwn {
		s.since = append(s.since, e)
	}
	if e.Common {
		s.absence += e.Repeats + 1
	}
	if !summed && s.absence > s.allowed {
		w.restart()
	}
}

// restart ends a settled loop, and looks for another in what has run since.
func (w *Watcher) restart() {
	s := w.settled
	w.leave(endOf(s.known, s.since))
	w.settled, w.askAt, w.ended = nil, 0, nil
	for _, e := range s.since[1:] {
		w.add(e)
	}
}
