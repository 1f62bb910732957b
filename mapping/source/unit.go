package source

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"io"
	"slices"
	"sort"
)

// unit is one compilation unit. It is parsed whole, so that its sites cost linear time.
type unit struct {
	info []byte
	*tables
}

type tables struct {
	data *dwarf.Data
	rows []row
	// bodies are the functions as they were emitted; scopes has the inlined ones as well.
	bodies, scopes intervals[dwarf.Offset]
	files          []*dwarf.LineFile
	calls          []callSite
}

// row holds from its address to the next row's. One without a file ends a run of code.
type row struct {
	address uint64
	file    *dwarf.LineFile
	line    int
}

func (t *tables) bytes() int {
	const abbreviations, rowBytes, callBytes = 64 << 10, 24, 16
	return abbreviations + len(t.rows)*rowBytes + len(t.calls)*callBytes + (len(t.bodies)+len(t.scopes))*intervalBytes
}

func (t *tables) step(b *budget) error {
	if t.bytes() > maxTableBytes/2 {
		return errTooLarge
	}
	return b.step()
}

func (d *debugInfo) parse(u *unit, b *budget) (*tables, error) {
	data, root, err := d.open(u)
	if err != nil {
		return nil, err
	}
	if offset, ok := root.Val(dwarf.AttrStmtList).(int64); ok && !lineHeaderIsSane(d.sections["line"], offset) {
		return nil, errDamaged
	}
	t := &tables{data: data}
	if err := t.readRows(root, b); err != nil {
		return nil, err
	}
	return t, t.readFunctions(b)
}

func (t *tables) readRows(root *dwarf.Entry, b *budget) error {
	reader, err := t.data.LineReader(root)
	if reader == nil {
		return err
	}
	var entry dwarf.LineEntry
	for atStart, discarded := true, false; ; atStart = entry.EndSequence {
		if err := cmp.Or(reader.Next(&entry), t.step(b)); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if atStart {
			discarded = entry.Address == 0
		} else if last := len(t.rows) - 1; !discarded && t.rows[last].address == entry.Address {
			t.rows = t.rows[:last] // it covers no code
		}
		if entry.EndSequence {
			entry.File = nil
		}
		if !discarded {
			t.rows = append(t.rows, row{entry.Address, entry.File, entry.Line})
		}
	}
	t.files = reader.Files()
	slices.SortFunc(t.rows, func(a, b row) int { // the end of one run comes before the start of the next
		if a.address == b.address && a.file == nil {
			return -1
		}
		return cmp.Or(cmp.Compare(a.address, b.address), 1)
	})
	return nil
}

func (t *tables) readFunctions(b *budget) error {
	for reader := t.data.Reader(); ; {
		entry, err := reader.Next()
		if err = cmp.Or(err, t.step(b)); entry == nil || err != nil {
			t.bodies.sort()
			t.scopes.sort()
			slices.SortFunc(t.calls, func(a, b callSite) int { return cmp.Compare(a.returnAddress, b.returnAddress) })
			return err
		}
		const gnuCallSite = 0x4109 // before DWARF 5
		if entry.Tag == dwarf.TagCallSite || entry.Tag == gnuCallSite {
			t.addCall(entry)
		}
		if entry.Tag != dwarf.TagSubprogram && entry.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, err := t.data.Ranges(entry)
		if err != nil {
			return err
		}
		t.scopes.add(ranges, entry.Offset)
		if entry.Tag == dwarf.TagSubprogram {
			t.bodies.add(ranges, entry.Offset)
		}
	}
}

// lineNear gives the line of an address. Optimized calls of the runtime often have line 0; then
// it gives the next line in the same function, and that line's address.
func (t *tables) lineNear(address uint64, symbolAt func(uint64) string) (Site, uint64) {
	body := t.bodies.around(address)
	inFunction := func(other uint64) bool {
		if body != nil {
			return other < body.high
		}
		// With -gsplit-dwarf the functions are described in another file.
		return other <= address || symbolAt(address) != "" && symbolAt(address) == symbolAt(other)
	}
	i := sort.Search(len(t.rows), func(n int) bool { return t.rows[n].address > address }) - 1
	for ; i >= 0 && i < len(t.rows) && t.rows[i].file != nil && inFunction(t.rows[i].address); i++ {
		if row := t.rows[i]; row.line > 0 {
			return Site{File: row.file.Name, Line: row.line, Inferred: true}, max(address, row.address)
		}
	}
	return Site{}, address
}

// functionAt names the innermost function, inlined or not, around an address.
func (t *tables) functionAt(address uint64) string {
	scope := t.scopes.around(address)
	if scope == nil {
		return ""
	}
	return t.nameAt(scope.value)
}

// nameAt names the function that an entry describes or refers to.
func (t *tables) nameAt(first dwarf.Offset) (name string) {
	const maxReferences = 4 // an inlined call, its definition, its declaration
	reader := t.data.Reader()
	for offset, more, n := first, true, 0; more && n < maxReferences; n++ {
		reader.Seek(offset)
		entry, _ := reader.Next()
		// A reference into another unit, as link-time optimization makes, leads nowhere here.
		if entry == nil || n > 0 && entry.Tag != dwarf.TagSubprogram {
			break
		}
		if symbol, ok := entry.Val(dwarf.AttrLinkageName).(string); ok {
			return symbol
		}
		plain, _ := entry.Val(dwarf.AttrName).(string)
		name = cmp.Or(name, plain)
		offset, more = cmp.Or(entry.Val(dwarf.AttrAbstractOrigin), entry.Val(dwarf.AttrSpecification)).(dwarf.Offset)
	}
	return name
}
