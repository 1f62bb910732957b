package source

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"iter"
	"slices"
	"sort"
)

var errDamaged = errors.New("its debug information is damaged")

// debugInfo finds the compilation unit of an address. Package debug/dwarf is shown one unit at
// a time, because it keeps tables for all that it is shown.
type debugInfo struct {
	sections map[string][]byte
	ranges   intervals[*unit]
	// trouble is why the ranges are not whole.
	trouble error
}

// intervals finds the innermost of address ranges that nest.
type intervals[T any] []interval[T]

type interval[T any] struct {
	low, high uint64
	reach     uint64 // the highest end up to here
	value     T
}

const intervalBytes = 32

func (list *intervals[T]) add(ranges [][2]uint64, value T) {
	for _, each := range ranges {
		if each[0] != 0 && each[0] < each[1] { // the linker leaves discarded code at 0
			*list = append(*list, interval[T]{low: each[0], high: each[1], value: value})
		}
	}
}

// sort keeps equal ranges in the order of adding, which is outermost first.
func (list intervals[T]) sort() {
	slices.SortStableFunc(list, func(a, b interval[T]) int {
		return cmp.Or(cmp.Compare(a.low, b.low), cmp.Compare(b.high, a.high))
	})
	var reach uint64
	for i := range list {
		reach = max(reach, list[i].high)
		list[i].reach = reach
	}
}

func (list intervals[T]) around(address uint64) *interval[T] {
	for innermost := range list.allAround(address) {
		return innermost
	}
	return nil
}

// allAround yields the innermost first.
func (list intervals[T]) allAround(address uint64) iter.Seq[*interval[T]] {
	return func(yield func(*interval[T]) bool) {
		i := sort.Search(len(list), func(n int) bool { return list[n].low > address }) - 1
		for ; i >= 0 && list[i].reach > address; i-- {
			if list[i].high > address && !yield(&list[i]) {
				return
			}
		}
	}
}

// siteOf gives the file, line and function of an address, or no line.
func (i *image) siteOf(address uint64) (Site, error) {
	t, err := i.tablesAt(address)
	if t == nil {
		return Site{}, err
	}
	site, address := t.lineNear(address, i.symbolAt)
	site.Function = readable(cmp.Or(t.functionAt(address), i.symbolAt(address)))
	return site, nil
}

// tablesAt gives those of the unit around an address, or nil.
func (i *image) tablesAt(address uint64) (*tables, error) {
	if i.debug == nil {
		i.debug = &debugInfo{sections: map[string][]byte{}, trouble: errDamaged} // which stays after a panic
		i.debug.trouble = i.indexUnits()
	}
	found := i.debug.ranges.around(address)
	if found == nil || i.debug.trouble != nil {
		return nil, i.debug.trouble
	}
	u := found.value
	if u.tables == nil {
		defer i.dropPages()
		tables, err := i.debug.parse(u, i.budget)
		if err != nil {
			return nil, err
		}
		u.tables = tables
		i.budget.admitUnit(u)
	}
	return u.tables, nil
}

func (i *image) indexUnits() (err error) {
	defer i.dropPages()
	for _, name := range []string{"abbrev", "info", "line", "ranges", "str", "addr", "line_str", "str_offsets", "rnglists"} {
		if i.debug.sections[name], err = i.uncompressed(".debug_" + name); err != nil {
			return err
		}
	}
	for rest, count := i.debug.sections["info"], 1; len(rest) > 0; count++ {
		length, _ := unitLength(rest)
		if length == 0 {
			return errDamaged
		}
		u := &unit{info: rest[:length]}
		rest = rest[length:]
		data, root, err := i.debug.open(u)
		if err != nil {
			return err
		}
		ranges, err := data.Ranges(root)
		if err = cmp.Or(err, i.budget.step(), i.spend(uint64(len(ranges)+1)*intervalBytes)); err != nil {
			return err
		}
		i.debug.ranges.add(ranges, u)
		if count%16 == 0 {
			i.dropPages()
		}
	}
	i.debug.ranges.sort()
	return nil
}

// unitLength gives the whole length of the unit that data starts with, or 0, and the size of
// its offsets.
func unitLength(data []byte) (length, offsetBytes int) {
	if len(data) < 12 {
		return 0, 0
	}
	rest, field, offsetBytes := uint64(binary.NativeEndian.Uint32(data)), 4, 4
	if rest == 0xffffffff {
		rest, field, offsetBytes = binary.NativeEndian.Uint64(data[4:]), 12, 8
	}
	if rest == 0 || rest > uint64(len(data)-field) {
		return 0, 0
	}
	return field + int(rest), offsetBytes
}

func (d *debugInfo) open(u *unit) (*dwarf.Data, *dwarf.Entry, error) {
	s := d.sections
	data, err := dwarf.New(s["abbrev"], nil, nil, u.info, s["line"], nil, s["ranges"], s["str"])
	if err != nil {
		return nil, nil, err
	}
	for _, name := range []string{"addr", "line_str", "str_offsets", "rnglists"} {
		_ = data.AddSection(".debug_"+name, s[name]) // it only stores them
	}
	root, err := data.Reader().Next()
	if root == nil {
		return nil, nil, cmp.Or(err, errDamaged)
	}
	return data, root, nil
}
