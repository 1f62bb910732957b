// Package flowtest makes machine code from a short notation, for tests.
package flowtest

import (
	"debug/elf"
	"encoding/binary"
	"testing"

	"github.com/omptel/omptel/mapping/flow"
)

// Compile makes one function, and returns the calls of each letter. A letter is a call, [AB] is a loop
// of at least one pass, and (A|B) is a choice, of which either side may be empty.
func Compile(t testing.TB, program string) map[rune]flow.Copies {
	t.Helper()
	const start = 0x1000
	var code []byte
	var open []int // the starts of loops, and the ends of jumps that still lack their target
	jump := func(opcode ...byte) int {
		code = append(append(code, opcode...), 0, 0, 0, 0)
		return len(code)
	}
	aim := func(end, target int) { binary.LittleEndian.PutUint32(code[end-4:], uint32(target-end)) }
	returns := map[int]rune{}
	for _, letter := range program {
		last := len(open) - 1
		switch letter {
		case '[':
			code = append(code, 0x31, 0xc0) // a counter is zeroed, so two loops never share their start
			open = append(open, len(code))
		case ']':
			aim(jump(0x0f, 0x85), open[last])
			open = open[:last]
		case '(':
			open = append(open, jump(0x0f, 0x84))
		case '|':
			end := jump(0xe9)
			aim(open[last], end)
			open[last] = end
		case ')':
			aim(open[last], len(code))
			open = open[:last]
		default:
			returns[jump(0xe8)] = letter
		}
	}
	function := flow.NewFunction(elf.EM_X86_64, append(code, 0xc3), start)
	if function == nil {
		t.Fatalf("the code of %s cannot be read", program)
	}
	root, calls := flow.Root(), map[rune]flow.Copies{}
	for at := range len(code) + 1 {
		if letter, isCall := returns[at]; isCall {
			calls[letter] = append(calls[letter], root.Add(uint64(start+at), function, 0))
		}
	}
	return calls
}
