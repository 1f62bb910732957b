package flow

// This file divides a function into blocks, and finds its loops.

import (
	"debug/elf"
	"slices"
)

// Function is the graph of one function's blocks. A block ends at a jump, a branch or a call.
type Function struct {
	// starts has the address of each block, in order.
	starts []uint64
	blocks []block
	// tailCalls has the addresses outside the function that it jumps to. 0 stands for an unknown one.
	tailCalls []uint64
}

type block struct {
	next []int
	// loop is the innermost one around the block, or nil.
	loop *loop
	// leaves says that the function ends here, by a return or a tail call.
	leaves bool
}

// loop is a set of blocks that can all reach one another. Each pass begins at the header.
type loop struct {
	outer  *loop
	header int
}

// holds takes nil for the whole function.
func (l *loop) holds(b *block) bool {
	around := b.loop
	for around != l && around != nil {
		around = around.outer
	}
	return around == l
}

// NewFunction reads code at an address that is in no file, and takes all its calls to return.
func NewFunction(machine elf.Machine, code []byte, start uint64) *Function {
	return newFunction(code, start, decoders[machine], func(instruction) bool { return false })
}

// newFunction returns nil for code that it cannot decode.
func newFunction(code []byte, start uint64, decode decoder, neverReturns func(call instruction) bool) *Function {
	f, end := &Function{}, start+uint64(len(code))
	isInside := func(address uint64) bool { return start <= address && address < end }
	lasts := map[uint64]instruction{} // of the blocks, by address
	for address, begins := start, true; address < end; {
		in := decode(code[address-start:], address)
		if in.effect == unreadable {
			return nil
		}
		if address == start || begins && in.effect != pads {
			f.starts, begins = append(f.starts, address), false
		}
		if in.effect != goesOn && in.effect != pads {
			lasts[address], begins = in, true
		}
		if in.effect != calls && isInside(in.target) {
			f.starts = append(f.starts, in.target)
		}
		address += uint64(in.length)
	}
	slices.Sort(f.starts)
	f.starts = slices.Compact(f.starts)
	f.blocks = make([]block, len(f.starts))
	last := make([]instruction, len(f.starts))
	for address, in := range lasts {
		last[f.blockAt(address)] = in
	}
	var switches []int
	for i, in := range last {
		b := &f.blocks[i]
		switch {
		case in.effect != calls && isInside(in.target):
			b.next = append(b.next, f.blockAt(in.target))
		case in.effect == jumps && in.target == 0 && in.slot == 0:
			switches = append(switches, i)
		case in.effect == jumps:
			b.leaves, f.tailCalls = true, append(f.tailCalls, in.target)
		case in.effect == returns:
			b.leaves = true
		}
		stops := in.effect == jumps || in.effect == returns || in.effect == traps || in.effect == calls && neverReturns(in)
		if !stops && i+1 < len(last) {
			b.next = append(b.next, i+1)
		}
	}
	f.linkCases(switches)
	f.findLoops()
	return f
}

func (f *Function) blockAt(address uint64) int {
	at, isStart := slices.BinarySearch(f.starts, address)
	if isStart {
		return at
	}
	return at - 1
}

// linkCases takes each block that nothing leads to for a case of the indirect jump before it.
// An indirect jump that gets no case is a tail call.
func (f *Function) linkCases(switches []int) {
	isLedTo := make([]bool, len(f.blocks))
	for _, b := range f.blocks {
		for _, next := range b.next {
			isLedTo[next] = true
		}
	}
	for i := 1; i < len(f.blocks) && len(switches) > 0; i++ {
		if !isLedTo[i] {
			after, _ := slices.BinarySearch(switches, i)
			b := &f.blocks[switches[max(after-1, 0)]]
			b.next = append(b.next, i)
		}
	}
	for _, i := range switches {
		if b := &f.blocks[i]; len(b.next) == 0 {
			b.leaves, f.tailCalls = true, append(f.tailCalls, 0)
		}
	}
}

// maxNesting bounds the work on a function whose jumps are tangled.
const maxNesting = 32

// findLoops finds the strongly connected components by Tarjan's method, and then those that are left
// within each one when its header is taken away.
func (f *Function) findLoops() {
	order, visits := make([]int, len(f.blocks)), 0
	isOnStack := make([]bool, len(f.blocks))
	var stack []int
	var found []*loop
	// visit returns the earliest visit on the stack that the block leads to. Earlier searches made the visits up to since.
	var visit func(at int, within *loop, since int) int
	visit = func(at int, within *loop, since int) (earliest int) {
		visits++
		order[at], earliest, isOnStack[at] = visits, visits, true
		depth, isCycle := len(stack), false
		stack = append(stack, at)
		for _, next := range f.blocks[at].next {
			switch {
			case f.blocks[next].loop != within, within != nil && next == within.header:
			case order[next] <= since:
				earliest = min(earliest, visit(next, within, since))
			case isOnStack[next]:
				earliest, isCycle = min(earliest, order[next]), true
			}
		}
		if earliest < order[at] {
			return earliest
		}
		around := within
		if isCycle || len(stack) > depth+1 {
			around = &loop{outer: within, header: at}
			found = append(found, around)
		}
		for _, member := range stack[depth:] {
			f.blocks[member].loop, isOnStack[member] = around, false
		}
		stack = stack[:depth]
		return earliest
	}
	visit(0, nil, 0)
	for range maxNesting {
		loops := found
		found = nil
		for _, l := range loops {
			visit(l.header, l, visits)
		}
	}
}

// reach marks the blocks that can follow one, on ways that enter no barred block.
func (f *Function) reach(from int, isBarred func(at int) bool) []bool {
	reached := make([]bool, len(f.blocks))
	for todo := []int{from}; len(todo) > 0; {
		at := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		for _, next := range f.blocks[at].next {
			if !reached[next] && !isBarred(next) {
				reached[next], todo = true, append(todo, next)
			}
		}
	}
	return reached
}
