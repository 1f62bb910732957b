package mainloop

// This file chooses the loop, and the places that number its passes.

import "slices"

// minPasses is how often a loop must have run to count.
const minPasses = 5

// Place is a small number that stands for one place. Which number it is does not matter.
type Place int32

const none Place = -1

// choice is a loop whose passes can be counted.
type choice struct {
	// Each pass runs exactly one of the anchors, once.
	anchors []Place
	body    *body
	// isOutermost says that the code has no loop around this one.
	isOutermost bool
	// hasUnseenPasses says that this rank's own events show passes with no common event. Other ranks may not know.
	hasUnseenPasses bool
}

// choose returns the outermost loop that repeats around the most frequent of the running places.
// It returns nil unless it is sure. The log has the rank's own events too.
func (c *code) choose(h *history, running []track, log []Event) *choice {
	if len(running) == 0 || running[0].count < minPasses {
		return nil
	}
	busiest := running[0]
	loops := c.of(busiest.place).Loops()
	for i, loop := range loops {
		if loop.IsCalledByUnreadCode() { // which may have the real loop
			return nil
		}
		b := c.body(loop)
		passes := b.passes(h.sequence)
		// Only the passes that ran the busiest place count, since a loop over commands may run it in just one.
		switch busy := countWith(passes, busiest.place); {
		case busy >= minPasses:
			anchors := b.anchors(passes, running)
			if anchors == nil || b.isLeftAndEntered(running, busiest) {
				return nil
			}
			hasUnseenPasses := len(log) > len(h.sequence) && len(b.passes(placesOf(log))) > len(passes)+2
			return &choice{anchors: anchors, body: b, isOutermost: i == 0, hasUnseenPasses: hasUnseenPasses}
		case busy > 1 || i+1 == len(loops):
			return nil
		}
		// All runs of the place seem to be in one pass, so the next loop inside is tried. That is safe only if
		// this loop has a place outside that one. Without such a place, its passes would leave no sign.
		inner := c.body(loops[i+1])
		if !slices.ContainsFunc(h.byPlace, func(t track) bool { return t.count > 0 && b.holds(t.place) && !inner.holds(t.place) }) {
			return nil
		}
	}
	return nil
}

func placesOf(log []Event) []Place {
	places := make([]Place, len(log))
	for i, e := range log {
		places[i] = e.Place
	}
	return places
}

func countWith(passes [][]Place, place Place) (count int) {
	for _, pass := range passes {
		if slices.Contains(pass, place) {
			count++
		}
	}
	return count
}

// isLeftAndEntered says that something outside the loop recurs between its passes. Then there is a loop
// around it which the call paths do not show.
func (b *body) isLeftAndEntered(running []track, inside track) bool {
	isBetween := func(at int) bool { return inside.first < at && at < inside.last }
	return slices.ContainsFunc(running, func(t track) bool { return !b.holds(t.place) && (isBetween(t.first) || isBetween(t.last)) })
}

// anchors returns one place that runs once in every pass. Failing that, it returns the places with which
// the passes begin, as where two branches take turns.
func (b *body) anchors(passes [][]Place, running []track) []Place {
	// A place that runs several times in a pass may really run in several passes, with nothing else in them.
	repeating := slices.DeleteFunc(slices.Clone(running), func(t track) bool { return t.count <= len(passes) || !b.holds(t.place) })
	var found []Place
	for _, t := range running {
		call, anchors := b.code.of(t.place), []Place{t.place}
		canSkip := func(other track) bool { return b.loop.CanSkip(call, b.code.of(other.place)) }
		if t.count > len(passes) || t.count < len(passes)-2 {
			continue
		}
		// A place that runs under some condition may stop later on, so it is the second choice.
		isSure := b.isUnconditional(t.place)
		if (isSure || found == nil) && runOnceInEach(passes, anchors) && !slices.ContainsFunc(repeating, canSkip) {
			if found = anchors; isSure {
				break
			}
		}
	}
	if found != nil {
		return found
	}
	var firsts []Place
	for _, pass := range passes {
		if !slices.Contains(firsts, pass[0]) {
			firsts = append(firsts, pass[0])
		}
	}
	if len(repeating) > 0 || len(firsts) > maxAnchors || !runOnceInEach(passes, firsts) {
		return nil
	}
	return firsts
}

const maxAnchors = 8

// runOnceInEach allows for the first and the last pass being only parts of one.
func runOnceInEach(passes [][]Place, anchors []Place) bool {
	for i, pass := range passes {
		runs := 0
		for _, place := range pass {
			if slices.Contains(anchors, place) {
				runs++
			}
		}
		if runs > 1 || runs == 0 && i > 0 && i < len(passes)-1 {
			return false
		}
	}
	return true
}
