package analysis

import (
	"maps"
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

// This file notes how each line allocates its buffers. It finds nothing itself: edits.go words
// advice from it.

const (
	pointerBytes = 8
	// descriptorBytes is the size of the largest Fortran descriptor, that of an array of rank 15.
	descriptorBytes = 400
	// maxNeighbours bounds the overlapping ranges that one range is compared with.
	maxNeighbours = 64
)

// origin is an item that allocates.
type origin struct {
	item *event.Item
	extent
	construct   construct
	allocs      int64
	first, last int64
	// smallest and greatest are the sizes of its buffers.
	smallest, greatest uint64
	nowait             bool
	// holdsPointers says that the runtime wrote a device address into one of its buffers.
	holdsPointers bool
	// sends says that it fills its buffers. The map clause of fetcher copies them back as freer frees them.
	sends                       bool
	fetcher, freer, lastFetcher *event.Item

	// outgrown says that another line, in the same stretch of the run, mapped some of its bytes together
	// with others. shared says that another line mapped some of them at any time. relate sets both.
	outgrown, shared bool
}

// construct is one directive. The begin and the end of a `target data` share a site.
type construct struct {
	site *event.Site
	kind event.Kind
}

// canAllocate is false for a directive whose line is not known.
func (c construct) canAllocate() bool {
	return c.site != nil && (c.kind == event.Target || c.kind == event.TargetEnterData)
}

type origins struct {
	lines []*origin // by item
	// runs counts by site how often a `target` ran, and how often a `target enter data` did.
	runs map[*event.Site]*[2]int64
}

func (o *origins) of(item *event.Item) *origin {
	line := pool.At(&o.lines, item.Index)
	if *line == nil {
		*line = &origin{item: item}
	}
	return *line
}

// countRun takes each region once.
func (o *origins) countRun(r *event.Region) {
	if c := (construct{r.Site, r.Kind}); c.canAllocate() {
		*o.runsOf(c) += r.Times()
	}
}

func (o *origins) runsOf(c construct) *int64 {
	runs := o.runs[c.site]
	if runs == nil {
		runs = new([2]int64)
		o.runs[c.site] = runs
	}
	if c.kind == event.Target {
		return &runs[0]
	}
	return &runs[1]
}

func (o *origins) observe(r *event.Region, operations []event.Operation) {
	for i := range operations {
		op := &operations[i]
		if op.Origin == nil || op.Runtime || isDescriptor(op) {
			continue
		}
		switch line := o.of(op.Origin); op.Kind {
		case event.Alloc:
			line.allocated(r, op)
		case event.ToDevice:
			line.sent(op)
		case event.FromDevice:
			line.lastFetcher = op.Item
		case event.Delete:
			if line.lastFetcher == op.Item {
				line.fetcher = op.Item
			}
			line.freer, line.lastFetcher = op.Item, nil
		default:
		}
	}
}

// isDescriptor says that an operation only keeps up an array's descriptor. Those follow the array, and need no advice.
func isDescriptor(op *event.Operation) bool {
	return op.Bytes <= descriptorBytes && op.Item != nil && op.Item.Map.Has(event.MapDescriptor)
}

func (line *origin) allocated(r *event.Region, op *event.Operation) {
	if line.allocs == 0 {
		line.first, line.smallest = op.Start, op.Bytes
	}
	line.construct, line.nowait = construct{r.Site, r.Kind}, line.nowait || r.Nowait
	line.allocs, line.last = line.allocs+op.Times(), op.End
	line.smallest, line.greatest = min(line.smallest, op.Bytes), max(line.greatest, op.Bytes)
	if op.Host != 0 {
		line.add(mappedRange{op.Dest, op.Host, op.Host + op.Bytes})
	}
}

func (line *origin) sent(op *event.Operation) {
	source := mappedRange{op.Dest, op.SrcAddress, op.SrcAddress + op.Bytes}
	switch {
	case line.isRoutine():
		line.add(source)
	case op.Bytes == pointerBytes && op.SrcAddress-op.Host >= line.greatest: // the value comes from the runtime's own memory
		line.holdsPointers = true
	case op.Item == line.item:
		line.sends = true
	}
}

// isRoutine says that the line is a call of omp_target_alloc.
func (line *origin) isRoutine() bool { return line.construct.kind == event.NoRegion }

// isSteady says that each of the line's buffers stands for the same bytes whenever it is made again.
func (line *origin) isSteady() bool {
	if line.isRoutine() {
		return !line.varies && !line.several && line.smallest == line.greatest
	}
	return !line.varies && !line.outgrown
}

// findsItMapped says that the directive sometimes ran with no need to allocate the item.
func (o *origins) findsItMapped(line *origin) bool {
	return line.construct.canAllocate() && *o.runsOf(line.construct) > line.allocs
}

// mappers are the lines that mapped one range, and from when to when.
type mappers struct {
	lines       []*origin
	first, last int64
	// public says that not all of them are firstprivate.
	public, outgrown, shared bool
}

// relate compares the ranges of all lines with each other.
func (o *origins) relate() {
	byRange := map[mappedRange]*mappers{}
	for _, line := range o.lines {
		if line == nil || line.isRoutine() {
			continue
		}
		line.outgrown, line.shared = false, false
		for _, r := range line.ranges {
			if byRange[r] == nil {
				byRange[r] = &mappers{first: line.first}
			}
			m := byRange[r]
			m.lines, m.first, m.last = append(m.lines, line), min(m.first, line.first), max(m.last, line.last)
			m.public = m.public || !line.item.Map.Has(event.MapPrivate)
		}
	}
	sorted := slices.SortedFunc(maps.Keys(byRange), compareRanges)
	for i, r := range sorted {
		m := byRange[r]
		for j, other := range sorted[i+1:] {
			if !r.overlaps(other) {
				break
			}
			if j == maxNeighbours {
				m.outgrown, m.shared = true, true
				break
			}
			m.meet(byRange[other], !r.holds(other))
			byRange[other].meet(m, !other.holds(r))
		}
		for _, line := range m.lines {
			line.outgrown, line.shared = line.outgrown || m.outgrown, line.shared || m.shared || m.public
		}
	}
}

func (m *mappers) meet(other *mappers, reachesFurther bool) {
	m.shared = m.shared || other.public
	m.outgrown = m.outgrown || other.public && reachesFurther && other.first <= m.last && m.first <= other.last
}
