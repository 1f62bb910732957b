package analysis

import (
	"fmt"
	"maps"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/text/units"
)

// This file finds host ranges that one line maps and frees again and again.

const (
	// arrayBytes is the size below which mapping again is a matter of small transfers. Thresholds
	// are not times, so that a busy machine gives the same findings as an idle one.
	arrayBytes = 1 << 10
	// repeats is how often a range must be mapped again.
	repeats = 10

	recentRanges = 1 << 10
	maxRanges    = 1 << 15
)

// hostRange is known by its start alone, because its size may change.
type hostRange struct {
	origin *event.Item
	start  uint64
}

func (r hostRange) hash() uint64 {
	hash := (r.start + uint64(r.origin.Index)<<48) * 0x9e3779b97f4a7c15
	return (hash ^ hash>>32) * 0xd6e8feb86659fd93
}

// visit is what was done with a range since it entered the table of recent ones.
type visit struct {
	hostRange
	Cost
}

// mappingLine is the state of one item that allocates.
type mappingLine struct {
	item *event.Item
	// exact has the visits that repeat by themselves. Nothing was sampled to find them.
	exact Cost
	// The last buffer that it mapped, and the range as which that counts.
	lastHost, lastBytes, lastRange uint64
	// allocating is the time of allocs whose host range will show only at their first copy.
	allocating int64
	allocated  Cost
}

// repeatedMappings follows the ranges in use in a small table. When one leaves that, it is kept
// in a larger one; and once that is full, only if it is in a sample.
type repeatedMappings struct {
	lines  []mappingLine // by item
	recent [recentRanges]visit
	older  map[hostRange]Cost
	// hot has ranges of which one visit repeated by itself. Their shorter visits count as well.
	hot map[hostRange]struct{}
	// One range in 1<<halvings is sampled.
	halvings uint
	content  *content
	origins  *origins
}

func (d *repeatedMappings) observe(r *event.Region, operations []event.Operation) {
	for i := range operations {
		op := &operations[i]
		if op.Origin == nil || op.Runtime {
			continue
		}
		line := pool.At(&d.lines, op.Origin.Index)
		if op.Kind == event.Alloc {
			line.begin(op)
		}
		if op.Host == 0 {
			if line.allocating += op.End - op.Start; op.Kind == event.Delete { // scratch space, never copied
				line.allocating = 0
			}
			continue
		}
		v := d.visit(hostRange{op.Origin, line.rangeOf(op.Host)})
		v.Time, line.allocating = v.Time+line.allocating, 0
		if !op.Kind.IsTransfer() || isMapping(r.Kind) { // the advice keeps other copies
			v.Time += op.End - op.Start
		}
		switch {
		case op.Kind.IsTransfer():
			v.Bytes += costOf(op).Bytes
		case op.Bytes < arrayBytes:
		case op.Kind == event.Alloc, op.Kind == event.Delete && line.lastHost == 0:
			v.Count += op.Times()
		}
	}
}

// begin takes a range that lies mostly in the last one, such as a[i:n-i], for the same.
func (line *mappingLine) begin(alloc *event.Operation) {
	start, end := max(alloc.Host, line.lastHost), min(alloc.Host+alloc.Bytes, line.lastHost+line.lastBytes)
	if start >= end || 4*(end-start) < 3*alloc.Bytes {
		line.lastRange = alloc.Host
	}
	line.allocated.add(costOf(alloc), 1)
	line.item, line.lastHost, line.lastBytes = alloc.Origin, alloc.Host, alloc.Bytes
}

func (line *mappingLine) rangeOf(host uint64) uint64 {
	if host == line.lastHost {
		return line.lastRange
	}
	return host
}

func (d *repeatedMappings) visit(r hostRange) *visit {
	v := &d.recent[r.hash()>>32%recentRanges]
	if v.hostRange != r {
		d.retire(v)
		*v = visit{hostRange: r}
	}
	return v
}

func (d *repeatedMappings) sampled(r hostRange) bool { return r.hash()>>(64-d.halvings) == 0 }

func (d *repeatedMappings) isHot(v *visit) bool {
	_, known := d.hot[v.hostRange]
	return known || v.Count > repeats
}

func (d *repeatedMappings) retire(v *visit) {
	switch {
	case v.origin == nil:
	case d.isHot(v):
		v.add(d.older[v.hostRange], 1)
		delete(d.older, v.hostRange)
		if len(d.hot) < maxRanges {
			d.hot[v.hostRange] = struct{}{}
		}
		d.lines[v.origin.Index].exact.add(v.Cost, 1)
	case d.sampled(v.hostRange) && (v.Count > 0 || v.Bytes >= arrayBytes || d.older[v.hostRange].Count > 0):
		if d.older == nil {
			d.older = map[hostRange]Cost{}
		}
		v.add(d.older[v.hostRange], 1)
		for d.older[v.hostRange] = v.Cost; len(d.older) > maxRanges; {
			d.halvings++
			maps.DeleteFunc(d.older, func(r hostRange, _ Cost) bool { return !d.sampled(r) })
		}
	}
}

func (d *repeatedMappings) findings() (found []Finding) {
	exact, estimated := make([]Cost, len(d.lines)), make([]Cost, len(d.lines))
	ongoing, counted := map[hostRange]Cost{}, map[hostRange]bool{}
	ranges := make([]int64, len(d.lines)) // each is still mapped once
	for r := range d.hot {
		ranges[r.origin.Index]++
	}
	for _, v := range d.recent {
		if d.isHot(&v) {
			if _, known := d.hot[v.hostRange]; !known {
				ranges[v.origin.Index]++
			}
			v.add(d.older[v.hostRange], 1)
			exact[v.origin.Index].add(v.Cost, 1)
			counted[v.hostRange] = true
		} else if v.origin != nil {
			ongoing[v.hostRange] = v.Cost
		}
	}
	for r, cost := range d.older {
		if cost.add(ongoing[r], 1); cost.Count > repeats && !counted[r] {
			estimated[r.origin.Index].add(cost, 1<<d.halvings)
			ranges[r.origin.Index] += 1 << d.halvings
		}
	}
	for i, line := range d.lines {
		f := Finding{Kind: RepeatedMapping, Item: line.item, Origin: line.item, Cost: line.exact}
		f.add(exact[i], 1)
		f.add(estimated[i], 1)
		if f.Count == 0 || f.Item == nil {
			continue
		}
		if estimated[i].Count > 0 && d.halvings > 0 {
			f.Sampling = 1 << d.halvings
		}
		f.Saving = f.timeOf(max(f.Count-ranges[i], 0))
		switch {
		case f.Bytes > 0:
			d.word(&f)
		case line.lastHost != 0:
			d.origins.of(f.Item).wordAllocation(&f, line.allocated)
		default:
			continue
		}
		found = append(found, f)
	}
	return found
}

func (d *repeatedMappings) word(f *Finding) {
	line, w := d.origins.of(f.Item), wordsFor(f.Item)
	f.Evidence = mappedAgain(f.Cost) + line.sizes()
	switch obstacle := line.obstacle(); {
	case d.lines[f.Item.Index].lastHost == 0:
		f.Advice = "Call `omp_target_alloc` once, before the loop" + line.withLargestSize() + ", and copy only when the host or the device needs new values."
	case obstacle != "":
		f.Advice = noEdit(f.Item, obstacle)
		return
	case f.Item.Map.Has(event.MapPrivate):
		f.Advice = w.with("{clause}", clauseAt(f.Item, "to")).inRegion(ifNoKernelWrites("", "Write {clause}. Then map {held} once, "+
			"in a `target data` region around the loop, and use `target update to` where the host has changed it."), f.Item, line)
	case f.Item.Variable == "":
		f.Advice = "Map the data once, in a `target data` region around the loop, and use `target update` where the host or the device needs new values."
	default:
		f.Advice = w.inRegion("Map {held} once, in a `target data` region around the loop, and use `target update` where the host or the device needs new values.", f.Item, line)
	}
	general := f.Advice
	d.content.refine(f)
	f.general = f.Advice == general
}

func mappedAgain(c Cost) string {
	return fmt.Sprintf("Allocated, copied and freed %s times, moving %s.", units.Count(c.Count), units.Bytes(c.Bytes))
}
