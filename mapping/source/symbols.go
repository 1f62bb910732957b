package source

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
)

// symbolTable indexes functions and kernel handles. File.Symbols would copy every name, which
// for a large C++ program is hundreds of megabytes.
type symbolTable struct {
	list  []symbol
	names []byte
}

type symbol struct {
	address    uint64
	size, name uint32
}

const symbolBytes = 16

// symbolAt names the function or kernel handle around an address, or is empty.
func (i *image) symbolAt(address uint64) string {
	if i.symbols == nil {
		i.symbols = i.readSymbols()
	}
	list := i.symbols.list
	at := sort.Search(len(list), func(n int) bool { return list[n].address > address }) - 1
	if at < 0 || address-list[at].address >= uint64(list[at].size) {
		return ""
	}
	return cString(i.symbols.names, list[at].name)
}

// readSymbols leaves half of the budget to the lines, and keeps what fits.
func (i *image) readSymbols() *symbolTable {
	most := min(len(i.symbolEntries())/elf.Sym64Size, (maxTableBytes-i.budget.tableBytes)/2/symbolBytes)
	table := &symbolTable{list: make([]symbol, 0, most), names: i.symbolNames()}
	for kind, each := range i.allSymbols {
		if len(table.list) < most && (kind == elf.STT_FUNC && each.size > 0 || kind == elf.STT_OBJECT && each.size == 1) {
			table.list = append(table.list, each)
		}
	}
	slices.SortFunc(table.list, byAddress)
	_ = i.spend(uint64(most * symbolBytes)) // it fits
	return table
}

func byAddress(a, b symbol) int { return cmp.Compare(a.address, b.address) }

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
