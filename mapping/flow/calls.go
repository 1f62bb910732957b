package flow

// This file relates calls to one another, through all the functions on their paths.

import "slices"

// Call is a call instruction together with the calls that led to it. Equal ones are equal pointers.
type Call struct {
	// path has the outermost call first, and this one last.
	path []*Call
	// function is nil if its code cannot be read.
	function *Function
	block    int
	callees  map[uint64]*Call
}

// Root returns what stands before the outermost calls of a thread.
func Root() *Call { return &Call{} }

// Known returns the call under this one that returns to an address of the process, or nil if it is new.
func (c *Call) Known(returnAddress uint64) *Call { return c.callees[returnAddress] }

// Add makes a new call known. The function may be nil, and the bias is by how much its module was moved in loading.
func (c *Call) Add(returnAddress uint64, function *Function, bias uint64) *Call {
	call := &Call{function: function}
	if call.path = append(slices.Clip(c.path), call); function != nil {
		call.block = function.blockAt(returnAddress - bias - 1)
	}
	if c.callees == nil {
		c.callees = map[uint64]*Call{}
	}
	c.callees[returnAddress] = call
	return call
}

func (c *Call) depth() int { return len(c.path) - 1 }

func (c *Call) caller() *Call {
	if c.depth() == 0 {
		return nil
	}
	return c.path[c.depth()-1]
}

func (c *Call) innermostLoop() *loop {
	if c.function == nil {
		return nil
	}
	return c.function.blocks[c.block].loop
}

// Copies are the calls that the compiler has made of one call in the source.
type Copies []*Call

// Loop is a loop in a function that was called on one path. Equal ones compare equal.
type Loop struct {
	caller   *Call
	depth    int
	function *Function
	*loop
}

// Loops returns the loops around the copy that has the most, the outermost first.
func (copies Copies) Loops() (most []Loop) {
	for _, c := range copies {
		var loops []Loop
		for _, frame := range slices.Backward(c.path) {
			for l := frame.innermostLoop(); l != nil; l = l.outer {
				loops = append(loops, Loop{frame.caller(), frame.depth(), frame.function, l})
			}
		}
		if len(loops) >= len(most) {
			slices.Reverse(loops)
			most = loops
		}
	}
	return most
}

// IsCalledByUnreadCode says that a function on the path to the loop cannot be read, so that its loops are unknown.
func (l Loop) IsCalledByUnreadCode() bool {
	return l.caller != nil && slices.ContainsFunc(l.caller.path, func(c *Call) bool { return c.function == nil })
}

func (l Loop) has(c *Call) bool {
	if c.depth() < l.depth {
		return false
	}
	frame := c.path[l.depth]
	return frame.caller() == l.caller && frame.function == l.function && l.holds(&l.function.blocks[frame.block])
}

// Holds says whether any of the copies is in the loop.
func (l Loop) Holds(copies Copies) bool { return slices.ContainsFunc(copies, l.has) }

// fork returns the depth at which two paths part, or at which one of them has ended.
func fork(a, b *Call) (depth int) {
	for depth < len(a.path) && depth < len(b.path) && a.path[depth] == b.path[depth] {
		depth++
	}
	return depth
}

// Leads says whether one call can come after another within one pass of the loop.
func (l Loop) Leads(from, to Copies) bool {
	return slices.ContainsFunc(from, func(a *Call) bool {
		return l.has(a) && slices.ContainsFunc(to, func(b *Call) bool { return l.has(b) && l.leads(a, b) })
	})
}

func (l Loop) leads(from, to *Call) bool {
	depth := fork(from, to)
	for _, shared := range from.path[l.depth:depth] {
		if inner := shared.innermostLoop(); shared.function == nil || inner != nil && (inner != l.loop || shared.depth() > l.depth) {
			return true
		}
	}
	// A tail call leaves no frame, so its path is the shorter one. It is the last thing that its function does.
	if depth == len(from.path) || depth == len(to.path) {
		return depth < len(from.path)
	}
	a, b := from.path[depth], to.path[depth]
	switch f := a.function; {
	case f == nil || b.function == nil:
		return true
	case f != b.function: // only a tail call leads from one to the other
		return len(f.tailCalls) > 0 && !slices.Contains(b.function.tailCalls, f.starts[0])
	case depth == l.depth:
		return f.reach(a.block, func(at int) bool { return at == l.header || !l.holds(&f.blocks[at]) })[b.block]
	default:
		return f.reach(a.block, func(int) bool { return false })[b.block]
	}
}

// CanSkip says whether a pass of the loop can make the other call without making this one. It looks only at the
// function in which their paths part, so a wrapper's own conditions do not count.
func (l Loop) CanSkip(call, other Copies) bool {
	return slices.ContainsFunc(other, func(b *Call) bool { return l.has(b) && l.canSkip(call, b) })
}

func (l Loop) canSkip(call Copies, other *Call) bool {
	depth := l.depth
	for _, c := range call {
		depth = max(depth, fork(c, other))
	}
	if depth == len(other.path) { // a tail call
		return false
	}
	f, middle, first := other.path[depth].function, other.path[depth].block, 0
	var barred []int
	for _, c := range call {
		if fork(c, other) == depth && l.has(c) {
			if depth == len(c.path) || f == nil || c.path[depth].function != f { // a tail call
				return false
			}
			barred = append(barred, c.path[depth].block)
		}
	}
	if depth == l.depth {
		first = l.header
	}
	isBarred := func(at int) bool { return slices.Contains(barred, at) }
	if f == nil || isBarred(first) || first != middle && !f.reach(first, isBarred)[middle] {
		return false
	}
	for at, isReached := range f.reach(middle, isBarred) {
		if isReached && (f.blocks[at].leaves || depth == l.depth && at == first) {
			return true
		}
	}
	return false
}

// IsUnconditional says that one of the copies runs in every whole pass of the loop.
func (l Loop) IsUnconditional(call Copies) bool {
	return slices.ContainsFunc(call, func(c *Call) bool {
		return l.has(c) && !slices.ContainsFunc(c.path[l.depth:], l.canAvoid)
	})
}

func (l Loop) canAvoid(frame *Call) bool {
	f, isFrame := frame.function, func(at int) bool { return at == frame.block }
	switch {
	case f == nil:
		return true
	case frame.depth() == l.depth:
		return f.reach(l.header, func(at int) bool { return isFrame(at) || !l.holds(&f.blocks[at]) })[l.header]
	}
	for at, isReached := range f.reach(0, isFrame) {
		if isReached && f.blocks[at].leaves {
			return !isFrame(0)
		}
	}
	return false
}
