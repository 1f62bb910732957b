package source

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
)

// symbol keeps its name as an offset. File.Symbols would copy every name, which for a large C++
// program is hundreds of megabytes.
type symbol struct {
	address    uint64
	size, name uint32
}

const (
	symbolBytes = 16
	// Most libraries are asked for a few symbols or none, and going through them all is cheaper than sorting them.
	searchesWithoutIndex = 8
)

// symbolAt names the function or kernel handle around an address, or is empty.
func (i *image) symbolAt(address uint64) string {
	below := i.symbolBelow(address)
	if address-below.address >= uint64(below.size) {
		return ""
	}
	return cString(i.symbolNames(), below.name)
}

// symbolBelow returns the last symbol that begins at or before an address. If there is none, the result has no size.
func (i *image) symbolBelow(address uint64) (below symbol) {
	if i.searches++; i.searches <= searchesWithoutIndex {
		for each := range i.codeSymbols {
			if each.address <= address && byAddress(each, below) >= 0 {
				below = each
			}
		}
		return below
	}
	if i.symbols == nil {
		i.symbols = i.readSymbols()
	}
	if at := sort.Search(len(i.symbols), func(n int) bool { return i.symbols[n].address > address }); at > 0 {
		below = i.symbols[at-1]
	}
	return below
}

// readSymbols leaves half of the budget to the lines, and keeps what fits.
func (i *image) readSymbols() []symbol {
	most := min(len(i.symbolEntries())/elf.Sym64Size, (maxTableBytes-i.budget.tableBytes)/2/symbolBytes)
	list := make([]symbol, 0, most)
	for each := range i.codeSymbols {
		if len(list) < most {
			list = append(list, each)
		}
	}
	slices.SortFunc(list, byAddress)
	_ = i.spend(uint64(most * symbolBytes)) // it fits
	return list
}

// byAddress also orders the names of one address, so that a function always gets the same one.
func byAddress(a, b symbol) int {
	if a.address == b.address {
		return cmp.Compare(a.name, b.name)
	}
	return cmp.Compare(a.address, b.address)
}

// codeSymbols yields the functions and the kernel handles.
func (i *image) codeSymbols(yield func(symbol) bool) {
	for kind, each := range i.allSymbols {
		if (kind == elf.STT_FUNC && each.size > 0 || kind == elf.STT_OBJECT && each.size == 1) && !yield(each) {
			return
		}
	}
}

func (i *image) symbolSection() *elf.Section {
	return cmp.Or(i.SectionByType(elf.SHT_SYMTAB), i.SectionByType(elf.SHT_DYNSYM))
}

func (i *image) symbolEntries() []byte { return i.stored(i.symbolSection()) }

func (i *image) symbolNames() []byte {
	if section := i.symbolSection(); section != nil && int(section.Link) < len(i.Sections) {
		return i.stored(i.Sections[section.Link])
	}
	return nil
}

func (i *image) allSymbols(yield func(elf.SymType, symbol) bool) {
	defer i.dropPages()
	for data := i.symbolEntries(); len(data) >= elf.Sym64Size && i.budget.step() == nil; data = data[elf.Sym64Size:] {
		each := symbol{name: i.ByteOrder.Uint32(data), address: i.ByteOrder.Uint64(data[8:]), size: uint32(i.ByteOrder.Uint64(data[16:]))}
		if !yield(elf.ST_TYPE(data[4]), each) {
			return
		}
		if len(data)%(1<<20) < elf.Sym64Size {
			i.dropPages()
		}
	}
}
