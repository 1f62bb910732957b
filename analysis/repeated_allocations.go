package analysis

import (
	"fmt"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/text/units"
)

// This file finds buffers that omp_target_alloc makes again and again, though nothing is copied
// to them. Mapped ones have a host range, and repeated_mappings.go finds them by that.

// allocatingLine is the state of one call of omp_target_alloc.
type allocatingLine struct {
	item   *event.Item
	allocs Cost // the time includes the deletes
	// most is the most buffers that were alive at once. So many are needed in any case.
	alive, most int64
	copied      bool
}

type repeatedAllocs struct {
	lines   []allocatingLine // by item
	origins *origins
}

func (d *repeatedAllocs) observe(_ *event.Region, operations []event.Operation) {
	for i := range operations {
		op := &operations[i]
		if op.Origin == nil || op.Runtime {
			continue
		}
		switch line := pool.At(&d.lines, op.Origin.Index); {
		case op.Kind.IsTransfer() || op.Host != 0:
			line.copied = true
		case op.Bytes < arrayBytes:
		case op.Kind == event.Alloc:
			line.item, line.alive, line.most = op.Origin, line.alive+1, max(line.most, line.alive+1)
			line.allocs.add(costOf(op), 1)
		case op.Kind == event.Delete:
			line.alive, line.allocs.Time = line.alive-1, line.allocs.Time+op.End-op.Start
		}
	}
}

func (d *repeatedAllocs) findings() (found []Finding) {
	for _, line := range d.lines {
		if line.copied || line.allocs.Count <= repeats*line.most {
			continue
		}
		origin := d.origins.of(line.item)
		f := Finding{
			Kind: RepeatedAllocation, Item: line.item, Cost: line.allocs, Saving: line.allocs.timeOf(line.allocs.Count - line.most), general: true,
			Evidence: allocatedAgain(line.allocs) + origin.sizes(),
			Advice:   "Call `omp_target_alloc` once, before the loop" + origin.withLargestSize() + ", and `omp_target_free` once, after it.",
		}
		if line.most > 1 {
			f.Advice += fmt.Sprintf(" Up to %s of these buffers were in use at once, so keep that many.", units.Count(line.most))
		}
		found = append(found, f)
	}
	return found
}

// wordAllocation turns a repeated mapping that copied nothing into a repeated allocation.
func (line *origin) wordAllocation(f *Finding, allocated Cost) {
	f.Kind, f.Bytes, f.general = RepeatedAllocation, int64(float64(allocated.Bytes)/float64(allocated.Count)*float64(f.Count)), true
	f.Evidence = allocatedAgain(f.Cost) + line.sizes()
	f.Advice = wordsFor(f.Item).inRegion("Allocate {name} once, with `target data map(alloc: {held})` around the loop."+othersNeedAlways, f.Item, line)
	if obstacle := line.obstacle(); obstacle != "" {
		f.Advice = noEdit(f.Item, obstacle)
	}
}

func allocatedAgain(c Cost) string {
	return fmt.Sprintf("Allocated and freed %s times (%s in all), and never copied.", units.Count(c.Count), units.Bytes(c.Bytes))
}

// sizes is a sentence of evidence on a line whose buffers differ, or is empty.
func (line *origin) sizes() string {
	switch {
	case line.item.Variable == "" && !line.isRoutine(): // it stands for all of the line's variables
		return ""
	case line.varies && !line.isRoutine():
		return fmt.Sprintf(" Its sections spanned %s together.", units.Bytes(line.largest()))
	case line.smallest < line.greatest:
		return fmt.Sprintf(" The largest buffer had %s.", units.Bytes(int64(line.greatest)))
	}
	return ""
}

func (line *origin) withLargestSize() string {
	if line.smallest == line.greatest {
		return ""
	}
	return ", with the largest size that the loop needs"
}
