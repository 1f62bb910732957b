package mainloop

import (
	"slices"

	"github.com/omptel/omptel/mapping/flow"
	"github.com/omptel/omptel/pool"
)

// maxCopies bounds the calls that are kept for one place.
const maxCopies = 64

// code says where the places are in the machine code.
type code struct {
	copies []flow.Copies // by Place
	// bodies has the loops that were asked about.
	bodies map[flow.Loop]*body
}

func (c *code) of(place Place) flow.Copies { return *pool.At(&c.copies, int(place)) }

func (c *code) add(place Place, call *flow.Call) {
	known := c.of(place)
	if call == nil || len(known) == maxCopies || slices.Contains(known, call) {
		return
	}
	if c.copies[place] = append(known, call); len(known) > 0 {
		for _, b := range c.bodies {
			b.forget()
		}
	}
}

func (c *code) body(loop flow.Loop) *body {
	if c.bodies == nil {
		c.bodies = map[flow.Loop]*body{}
	}
	if c.bodies[loop] == nil {
		c.bodies[loop] = &body{code: c, loop: loop, turns: map[[2]Place]bool{}}
	}
	return c.bodies[loop]
}

// body remembers what package flow has said of one loop.
type body struct {
	code    *code
	loop    flow.Loop
	members []member // by Place
	turns   map[[2]Place]bool
}

type member struct {
	isKnown, isHeld bool
	// isSure is the answer of isUnconditional, once wasAsked is set.
	wasAsked, isSure bool
	// before is the place that ran before this one last time, and turns is the answer for those two.
	before Place
	turns  bool
}

func (b *body) forget() {
	clear(b.members)
	clear(b.turns)
}

func (b *body) holds(place Place) bool {
	m := pool.At(&b.members, int(place))
	if !m.isKnown {
		*m = member{isKnown: true, isHeld: b.loop.Holds(b.code.of(place)), before: none}
	}
	return m.isHeld
}

func (b *body) isUnconditional(place Place) bool {
	if !b.holds(place) {
		return false
	}
	m := &b.members[place]
	if !m.wasAsked {
		m.wasAsked, m.isSure = true, b.loop.IsUnconditional(b.code.of(place))
	}
	return m.isSure
}

// turnsBetween says whether the loop must have begun a new pass between two places that it holds.
func (b *body) turnsBetween(before, place Place) bool {
	m := &b.members[place]
	if m.before != before {
		turns, known := b.turns[[2]Place{before, place}]
		if !known {
			from, to := b.code.of(before), b.code.of(place)
			// One call may make two kinds of event, and their order then says nothing.
			isOneCall := before != place && slices.ContainsFunc(from, func(call *flow.Call) bool { return slices.Contains(to, call) })
			turns = !isOneCall && !b.loop.Leads(from, to)
			b.turns[[2]Place{before, place}] = turns
		}
		m.before, m.turns = before, turns
	}
	return m.turns
}

// passes divides the places that the loop holds into the fewest passes that its code allows.
func (b *body) passes(sequence []Place) (passes [][]Place) {
	held, start := make([]Place, 0, len(sequence)), 0
	for _, place := range sequence {
		if !b.holds(place) {
			continue
		}
		if len(held) > 0 && b.turnsBetween(held[len(held)-1], place) {
			passes, start = append(passes, held[start:]), len(held)
		}
		held = append(held, place)
	}
	return append(passes, held[start:])
}
