package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

const (
	pointerBytes = 8
	// nameAddress leaves out the map type, which shares a word with the address of an item's name.
	nameAddress = 1<<shim.ItemTypeShift - 1
)

// Items are the map items of one region. The zero value holds none.
type Items struct {
	list   []item
	sorted bool
}

type item struct {
	// start equals end for a strided section, whose copies lie anywhere after its array's start.
	start, end uint64
	reach      uint64 // the highest end up to here, once sorted
	order      int
	name       string
	mapType    event.MapType
}

type ringItems struct {
	next Items
	open *Items // the runtime calls user-defined mappers only after the region's begin
}

func (r *Resolver) addItems(items *Items, e *shim.Entry) {
	sent := shim.PayloadOf[[shim.ItemsPerRecord]shim.Item](&e.Record)
	for _, each := range sent[:min(uint32(e.Code), shim.ItemsPerRecord)] {
		name, end := r.names[each.Name&nameAddress], each.Address+uint64(each.Bytes)
		if each.Bytes == shim.ItemPointer {
			name, end = pointerTo(name), each.Address+pointerBytes
		}
		if name != "" && end >= each.Address && len(items.list) < shim.MaxItems {
			mapType := mapTypeOf(each.Name>>shim.ItemTypeShift, e.Kind == shim.RecordMapperItems)
			items.list = append(items.list, item{start: each.Address, end: end, reach: end, order: len(items.list), name: name, mapType: mapType})
			items.sorted = len(items.list) == 1
		}
	}
}

func mapTypeOf(sent uint64, byMapper bool) event.MapType {
	part := func(set bool, part event.MapType) event.MapType {
		if set {
			return part
		}
		return 0
	}
	return event.MapKnown | part(byMapper, event.MapByMapper) |
		part(sent&shim.ItemAlways != 0, event.MapAlways) | part(sent&shim.ItemDelete != 0, event.MapDelete) |
		part(sent&shim.ItemImplicit != 0, event.MapImplicit) | part(sent&shim.ItemPrivate != 0, event.MapPrivate)
}

// MapType gives the map type of a name that Variable gave. It looks at every item, so keep the answer.
func (items *Items) MapType(name string) (mapType event.MapType) {
	var start, end uint64
	for i := range items.list {
		if each := &items.list[i]; each.name == name {
			if end != 0 && (each.start >= end || each.end <= start) {
				mapType |= event.MapDescriptor
			}
			mapType, start, end = mapType|each.mapType, each.start, each.end
		}
	}
	for i := range items.list {
		each := &items.list[i]
		if each.start < end && start < each.end { // a mapper has a name of its own for the struct
			mapType |= each.mapType & event.MapByMapper
		}
		// Only wholeOf gives a name that no item has.
		if member, inside := strings.CutPrefix(each.name, name); end == 0 && inside && strings.IndexAny(member, ".-%") == 0 {
			mapType |= event.MapMembers | each.mapType
		}
	}
	return mapType
}

// TakeItems replaces items with those that were noted for the region that this ring now begins.
// Until the ring's next region, the items of user-defined mappers are added to them.
func (r *Resolver) TakeItems(ring int, items *Items) {
	noted := &r.rings[ring]
	*items, noted.next = noted.next, Items{list: items.list[:0]}
	noted.open = items
}

// Variable names the item that a host range belongs to, in at most 256 bytes, or is empty.
// Of items that lie inside each other, such as a struct and its member, it takes the innermost.
func (items *Items) Variable(address, bytes uint64) string {
	if !items.sorted {
		items.sort()
	}
	list, end := items.list, address+bytes
	after, high := 0, len(list) // after becomes the first item that starts past the address
	for after < high {
		if middle := (after + high) / 2; list[middle].start <= address {
			after = middle + 1
		} else {
			high = middle
		}
	}
	if after == 0 || end < address {
		return ""
	}
	for i := after - 1; i >= 0 && list[i].reach >= end; i-- {
		if list[i].end >= end {
			return list[i].name
		}
	}
	if nearest := &list[after-1]; nearest.start == nearest.end {
		return nearest.name
	}
	for after > 1 && list[after-2].start == address {
		after--
	}
	if list[after-1].start != address {
		return ""
	}
	return wholeOf(list[after-1:], end)
}

// wholeOf names a range that starts with the first item and goes past it. LLVM allocates a
// struct's mapped members as one such range, with padding that keeps their alignment.
func wholeOf(list []item, end uint64) string {
	first, last := &list[0], &list[0]
	for i := 1; i < len(list) && list[i].start < end; i++ {
		if list[i].end > last.end {
			last = &list[i]
		}
	}
	if padding := end - last.end; padding != 0 && padding != first.start%16 && padding != first.start%8 && padding != first.start%4 {
		return ""
	}
	if first == last {
		return first.name
	}
	return commonOwner(first.name, last.name)
}

// commonOwner gives "s.inner" for "s.inner.a" and "s.inner.b[0:n]".
func commonOwner(a, b string) (owner string) {
	depth := 0
	for i := 0; i < len(a) && i < len(b) && a[i] == b[i]; i++ {
		switch {
		case a[i] == '[' || a[i] == '(':
			depth++
		case a[i] == ']' || a[i] == ')':
			depth--
		case depth == 0 && (a[i] == '.' || a[i] == '%' || strings.HasPrefix(a[i:], "->")):
			owner = a[:i]
		}
	}
	return owner
}

// pointerTo gives "s.p" for "s.p[0:n[1]]", and "" for what is no section or element.
func pointerTo(section string) string {
	depth := 0
	for i := len(section) - 1; i > 0; i-- {
		switch section[i] {
		case ']':
			depth++
		case '[':
			depth--
		}
		if depth == 0 && section[i] == '[' {
			return section[:i]
		} else if depth <= 0 {
			break
		}
	}
	return ""
}

// sort puts inner items after outer ones, and of equal ones the first written last.
func (items *Items) sort() {
	slices.SortFunc(items.list, func(a, b item) int {
		switch {
		case a.start != b.start:
			return cmp.Compare(a.start, b.start)
		case a.end != b.end:
			return cmp.Compare(b.end, a.end)
		}
		return b.order - a.order
	})
	var reach uint64
	for i := range items.list {
		reach = max(reach, items.list[i].end)
		items.list[i].reach = reach
	}
	items.sorted = true
}
