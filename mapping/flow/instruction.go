package flow

import (
	"debug/elf"
	"encoding/binary"
)

// effect is what an instruction does to the flow of control.
type effect uint8

const (
	unreadable effect = iota
	goesOn
	pads
	calls
	jumps
	branches // it jumps or goes on
	returns
	traps
)

type instruction struct {
	effect effect
	length int
	// target is where a direct call, jump or branch leads. slot is where an indirect one reads its target,
	// if that place is fixed. Either may be 0.
	target, slot uint64
}

// decoder reads the instruction at the start of the code, which has this address.
type decoder func(code []byte, address uint64) instruction

var decoders = map[elf.Machine]decoder{elf.EM_X86_64: decodeX86, elf.EM_AARCH64: decodeARM}

func decodeARM(code []byte, address uint64) instruction {
	if len(code) < 4 {
		return instruction{}
	}
	word := binary.LittleEndian.Uint32(code)
	// relative takes a signed count of instructions from the word.
	relative := func(lowest, bits int) uint64 { return address + uint64(int32(word<<(32-lowest-bits))>>(32-bits))*4 }
	in := instruction{effect: goesOn, length: 4}
	switch {
	case word>>26 == 0b000101: // b
		in.effect, in.target = jumps, relative(0, 26)
	case word>>26 == 0b100101: // bl
		in.effect, in.target = calls, relative(0, 26)
	case word>>24 == 0x54, word>>25&0x3f == 0b011010: // b.cond, cbz, cbnz
		in.effect, in.target = branches, relative(5, 19)
	case word>>25&0x3f == 0b011011: // tbz, tbnz
		in.effect, in.target = branches, relative(5, 14)
	case word>>25 == 0b1101011: // br, blr, ret
		in.effect = [...]effect{jumps, calls, returns, traps}[word>>21&3]
	case word>>21 == 0b11010100001, word>>16 == 0: // brk, udf
		in.effect = traps
	case word == 0xd503201f, word&^0xc0 == 0xd503241f: // nop, bti
		in.effect = pads
	case word&0x9f00001f == 0x90000010 && len(code) >= 8: // adrp x16, with which an entry of the PLT begins
		if load := binary.LittleEndian.Uint32(code[4:]); load&0xffc003ff == 0xf9400211 { // ldr x17, [x16, offset]
			pages := int64(int32(word<<8)>>13)<<2 | int64(word>>29&3)
			in.slot = address&^0xfff + uint64(pages<<12) + uint64(load>>10&0xfff)*8
		}
	}
	return in
}

// What follows each opcode of x86-64, 16 opcodes to a line:
//
//	.  nothing          m  a ModRM byte       p  (a prefix)    ?  (not valid, or decoded apart)
//	b  1 byte           B  ModRM and 1 byte   w  2 bytes       e  3 bytes
//	z  2 or 4 bytes     Z  ModRM and those    d  4 bytes       v  2, 4 or 8 bytes     a  an address
const (
	oneByteOpcodes = "" +
		"mmmmbz??mmmmbz??" + "mmmmbz??mmmmbz??" + "mmmmbzp?mmmmbzp?" + "mmmmbzp?mmmmbzp?" +
		"pppppppppppppppp" + "................" + "???mppppzZbB...." + "bbbbbbbbbbbbbbbb" +
		"BZ?Bmmmmmmmmmmmm" + "..........?....." + "aaaa....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.??BZe.w..b?." + "mmmm???.mmmmmmmm" + "bbbbbbbbdd?b...." + "p.pp..mm......mm"
	// These come after the byte 0F.
	twoByteOpcodes = "" +
		"mmmm?.....?.?m.B" + "mmmmmmmmmmmmmmmm" + "mmmm????mmmmmmmm" + "........????????" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mmmmmmmm" +
		"dddddddddddddddd" + "mmmmmmmmmmmmmmmm" + "...mBm??...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"

	longestX86 = 15
)

func decodeX86(code []byte, address uint64) instruction {
	var padded [2 * longestX86]byte // which spares the checks for the end of the code
	copy(padded[:longestX86], code)
	at, wordBytes, addressBytes, isWide := 0, 4, 8, false
	for ; oneByteOpcodes[padded[at]] == 'p'; at++ {
		switch prefix := padded[at]; {
		case prefix == 0x66:
			wordBytes = 2
		case prefix == 0x67:
			addressBytes = 4
		case prefix&0xf8 == 0x48:
			isWide = true
		}
	}
	if isWide {
		wordBytes = 4
	}
	opcode, form, length := opcodeOf(padded[at:])
	at += length
	modRM := padded[at]
	if (opcode == 0xf6 || opcode == 0xf7) && modRM>>3&7 < 2 { // only `test` has an operand in these groups
		form = "BZ"[opcode&1]
	}
	if form == 'm' || form == 'B' || form == 'Z' {
		at += modRMLength(padded[at:])
	}
	switch form {
	case 'b', 'B':
		at++
	case 'w':
		at += 2
	case 'e':
		at += 3
	case 'd':
		at += 4
	case 'z', 'Z', 'v':
		if at += wordBytes; form == 'v' && isWide {
			at += 4
		}
	case 'a':
		at += addressBytes
	}
	if form == '?' || at > min(len(code), longestX86) {
		return instruction{}
	}
	in := instruction{effect: effectOfX86(opcode, modRM), length: at}
	if next := address + uint64(at); in.effect == calls || in.effect == jumps || in.effect == branches {
		switch {
		case form == 'b':
			in.target = next + uint64(int8(padded[at-1]))
		case form == 'd':
			in.target = next + uint64(int32(binary.LittleEndian.Uint32(padded[at-4:])))
		case modRM&0xc7 == 5:
			in.slot = next + uint64(int32(binary.LittleEndian.Uint32(padded[at-4:])))
		}
	}
	return in
}

// opcodeOf gives an opcode with the number of its table in the second byte, and its letter in that table.
func opcodeOf(code []byte) (opcode int, form byte, length int) {
	var table byte
	switch {
	case code[0] == 0xc5: // the short prefix of AVX
		table, length = 1, 3
	case code[0] == 0xc4: // the long one
		table, length = code[1]&0x1f, 4
	case code[0] == 0x62: // that of AVX-512
		table, length = code[1]&7, 5
	case code[0] != 0x0f:
		return int(code[0]), oneByteOpcodes[code[0]], 1
	case code[1] == 0x38:
		table, length = 2, 3
	case code[1] == 0x3a:
		table, length = 3, 3
	default:
		table, length = 1, 2
	}
	switch last := code[length-1]; table {
	case 1:
		return 0x100 | int(last), twoByteOpcodes[last], length
	case 3:
		return 0x300, 'B', length
	case 2, 5, 6:
		return 0x200, 'm', length
	}
	return 0, '?', length
}

// modRMLength includes the SIB byte and the displacement.
func modRMLength(code []byte) int {
	mode, base, length := code[0]>>6, code[0]&7, 1
	if mode != 3 && base == 4 {
		base, length = code[1]&7, 2
	}
	switch {
	case mode == 1:
		return length + 1
	case mode == 2, mode == 0 && base == 5:
		return length + 4
	}
	return length
}

func effectOfX86(opcode int, modRM byte) effect {
	switch group := modRM >> 3 & 7; {
	case opcode == 0xe8, opcode == 0xff && group == 2:
		return calls
	case opcode == 0xe9, opcode == 0xeb, opcode == 0xff && group == 4:
		return jumps
	case opcode&^0xf == 0x70, opcode&^0xf == 0x180, opcode&^3 == 0xe0:
		return branches
	case opcode == 0xc2, opcode == 0xc3:
		return returns
	case opcode == 0xcc, opcode == 0xf4, opcode == 0x10b: // int3, hlt, ud2
		return traps
	case opcode == 0x90, opcode == 0x11e, opcode == 0x11f: // nop, endbr64
		return pads
	}
	return goesOn
}
