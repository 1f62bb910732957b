package flow

// This file finds the functions in an ELF file.

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"sort"
	"strings"
)

// Larger functions are not read, and no more once so much of a module has been.
const maxFunctionBytes, maxModuleBytes = 1 << 20, 16 << 20

// What follows a call of these is other code, and not the call's continuation.
var (
	neverReturning = []string{
		"exit", "_exit", "_Exit", "quick_exit", "abort", "err", "errx", "pthread_exit", "longjmp", "siglongjmp", "__longjmp_chk",
		"__assert_fail", "__stack_chk_fail", "_Unwind_Resume", "__cxa_rethrow", "__cxa_bad_cast", "_ZSt9terminatev",
	}
	neverReturningParts = []string{
		"__cxa_throw", "__throw_", "__glibcxx_assert_fail", "_gfortran_stop_", "_gfortran_error_stop_", "_gfortran_runtime_error",
		"_gfortran_os_error", "_FortranAStopStatement", "_FortranAReportFatalUserError",
	}
)

// Module is an executable or a library. Its addresses are those in the file. A damaged file may make it panic.
type Module struct {
	file   *elf.File
	data   []byte
	decode decoder
	// index is the table of .eh_frame_hdr, which even a stripped file has. Its entries are relative to indexBase.
	index     []byte
	indexBase uint64
	// fatalSlots are the entries of the GOT whose functions never return.
	fatalSlots map[uint64]bool
	isFatal    map[uint64]bool
	functions  map[uint64]*Function
	bytesRead  int
}

// NewModule takes a 64-bit file with all its bytes. It returns nil if it cannot read such code.
func NewModule(file *elf.File, data []byte) *Module {
	m := &Module{file: file, data: data, decode: decoders[file.Machine], isFatal: map[uint64]bool{}, functions: map[uint64]*Function{}}
	const headerBytes, usualEncodings = 12, "\x01\x1b\x03\x3b"
	for _, segment := range file.Progs {
		if header := m.bytesFrom(segment.Vaddr); segment.Type == elf.PT_GNU_EH_FRAME && bytes.HasPrefix(header, []byte(usualEncodings)) {
			m.index, m.indexBase = header[headerBytes:][:8*uint64(binary.LittleEndian.Uint32(header[8:]))], segment.Vaddr
		}
	}
	if m.decode == nil || m.index == nil || file.Data != elf.ELFDATA2LSB {
		return nil
	}
	m.findFatalSlots()
	return m
}

// bytesFrom returns the rest of the segment that has the address, or nil.
func (m *Module) bytesFrom(address uint64) []byte {
	for _, segment := range m.file.Progs {
		if segment.Type == elf.PT_LOAD && address-segment.Vaddr < segment.Filesz {
			return m.data[segment.Off:][address-segment.Vaddr : segment.Filesz]
		}
	}
	return nil
}

func (m *Module) findFatalSlots() {
	m.fatalSlots = map[uint64]bool{}
	const relocationBytes = 24
	contents := func(s *elf.Section) []byte { return m.data[s.Offset:][:s.FileSize] }
	for _, section := range m.file.Sections {
		if section.Type != elf.SHT_RELA || m.file.Sections[section.Link].Type != elf.SHT_DYNSYM {
			continue
		}
		table := m.file.Sections[section.Link]
		symbols, names := contents(table), contents(m.file.Sections[table.Link])
		for relocation := range slices.Chunk(contents(section), relocationBytes) {
			if symbol := uint64(binary.LittleEndian.Uint32(relocation[12:])); symbol != 0 {
				name, _, _ := bytes.Cut(names[binary.LittleEndian.Uint32(symbols[symbol*elf.Sym64Size:]):], []byte{0})
				if isFatalName(string(name)) {
					m.fatalSlots[binary.LittleEndian.Uint64(relocation)] = true
				}
			}
		}
	}
}

func isFatalName(name string) bool {
	return slices.Contains(neverReturning, name) ||
		slices.ContainsFunc(neverReturningParts, func(part string) bool { return strings.Contains(name, part) })
}

// codeAround returns the function that has the address, or nil.
func (m *Module) codeAround(address uint64) (code []byte, start uint64) {
	entry := func(i, field int) uint64 {
		return m.indexBase + uint64(int32(binary.LittleEndian.Uint32(m.index[8*i+4*field:])))
	}
	at := sort.Search(len(m.index)/8, func(i int) bool { return entry(i, 0) > address }) - 1
	if at < 0 {
		return nil, 0
	}
	// The description of a frame has its own length, its CIE, the function's start and the function's length.
	start, length := entry(at, 0), uint64(binary.LittleEndian.Uint32(m.bytesFrom(entry(at, 1))[12:]))
	if address-start >= length || length > maxFunctionBytes {
		return nil, 0
	}
	return m.bytesFrom(start)[:length], start
}

// FunctionAt returns nil for code that cannot be read.
func (m *Module) FunctionAt(address uint64) *Function {
	code, start := m.codeAround(address)
	f, known := m.functions[start]
	if !known && code != nil && m.bytesRead < maxModuleBytes {
		f, m.bytesRead = newFunction(code, start, m.decode, m.neverReturns), m.bytesRead+len(code)
		m.functions[start] = f
	}
	return f
}

func (m *Module) neverReturns(call instruction) bool {
	if call.target == 0 {
		return m.fatalSlots[call.slot]
	}
	isFatal, known := m.isFatal[call.target]
	if !known {
		isFatal = m.isFatalAt(call.target)
		m.isFatal[call.target] = isFatal
	}
	return isFatal
}

// isFatalAt takes an entry of the PLT, or a function of the module's own.
func (m *Module) isFatalAt(address uint64) bool {
	first := m.decode(m.bytesFrom(address), address)
	if next := address + uint64(first.length); first.effect == pads {
		first = m.decode(m.bytesFrom(next), next)
	}
	if first.slot != 0 && first.effect != calls {
		return m.fatalSlots[first.slot]
	}
	code, start := m.codeAround(address)
	for at := 0; at < len(code); {
		in := m.decode(code[at:], start+uint64(at))
		goesElsewhere := (in.effect == jumps || in.effect == branches) && in.target-start >= uint64(len(code))
		if in.effect == unreadable || in.effect == returns || goesElsewhere {
			return false
		}
		at += in.length
	}
	return code != nil
}
