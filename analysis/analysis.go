package analysis

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

const (
	// maxFindings bounds what one process reports. The rest are summed up by kind, with no site.
	maxFindings = 200
	// A finding is revised once its count has grown by this factor, so that a run of any length
	// sends few revisions.
	revisionGrowth = 1.25
)

// Finding is one thing to fix in one process. Its figures hold for the run so far.
type Finding struct {
	Kind string
	Item *event.Item
	// Origin allocated the buffers in question, if that is known.
	Origin *event.Item
	Cost
	// Saving is the nanoseconds that following the advice would save. No operation is in two savings.
	Saving int64
	// Sampling is N if the figures are estimated from one case in N.
	Sampling         int64
	Evidence, Advice string
	// Revision counts from 1. A later one replaces the earlier, or with a Count of 0 withdraws it.
	Revision int64
	Change   Change

	// update says that the copies are a `target update`'s, and general that the advice is safe
	// whatever they hold.
	update, general bool
	// covers has the origins whose map clauses the advice takes care of, and reliesOn the items
	// whose copies must stay if it is to be safe.
	covers, reliesOn []*event.Item
}

// Cost is how often something happened, the bytes that it moved, and its nanoseconds.
type Cost struct{ Count, Bytes, Time int64 }

func (c *Cost) add(other Cost, times int64) {
	c.Count, c.Bytes, c.Time = c.Count+times*other.Count, c.Bytes+times*other.Bytes, c.Time+times*other.Time
}

// costOf counts every pass that the operation stands for.
func costOf(op *event.Operation) Cost {
	return Cost{op.Times(), op.Times() * int64(op.Bytes), op.End - op.Start}
}

// timeOf is the time of so many of the cases, at their mean.
func (c *Cost) timeOf(count int64) int64 {
	return int64(float64(c.Time) * float64(min(count, c.Count)) / float64(max(c.Count, 1)))
}

// A detector is shown each operation once, in order, and asked for its findings now and then.
type detector interface {
	// observe takes some of a region's operations, with the host's times.
	observe(r *event.Region, operations []event.Operation)
	findings() []Finding
}

// Analysis is the stage that feeds the detectors.
type Analysis struct {
	detectors []detector
	unused    *unused
	content   *content
	staging   *staging
	origins   origins
	blind     blindSpots
	shown     []int    // how many of a region's operations were observed, by its slot
	clocks    []clocks // by the item that allocated
	reported  map[findingKey]Finding
}

// clocks is the time of the same copies as the host saw it, and as the device did.
type clocks struct{ host, device int64 }

type findingKey struct {
	kind string
	item *event.Item
}

// New returns an Analysis for one process.
func New() *Analysis {
	a := &Analysis{staging: &staging{}, reported: map[findingKey]Finding{}}
	a.origins.runs = map[*event.Site]*[2]int64{}
	a.unused, a.content = &unused{blind: &a.blind}, &content{blind: &a.blind, origins: &a.origins}
	a.detectors = []detector{
		&repeatedMappings{hot: map[hostRange]struct{}{}, content: a.content, origins: &a.origins},
		&repeatedAllocs{origins: &a.origins}, &smallTransfers{}, a.unused, a.content, a.staging,
	}
	return a
}

// HostDone takes regions in the host's order. The wait for device times would disturb that.
func (a *Analysis) HostDone(r *event.Region) {
	shown := pool.At(&a.shown, r.Slot)
	a.observe(r, r.Operations[*shown:])
	*shown = 0
	a.origins.countRun(r)
}

// Surplus implements event.Handler. The operations that the region holds came first.
func (a *Analysis) Surplus(r *event.Region, op *event.Operation) {
	if op.Kind.IsDeviceSide() {
		return
	}
	shown, held := pool.At(&a.shown, r.Slot), min(len(r.Operations), event.MaxOperations)
	a.observe(r, r.Operations[*shown:held])
	*shown = held
	a.observe(r, unsafe.Slice(op, 1))
}

// Region implements event.Handler. It notes the device's own time for copies, where there is one.
func (a *Analysis) Region(r *event.Region) {
	if last := len(r.Operations) - 1; last < 1 || !r.Operations[last].Kind.IsDeviceSide() {
		return
	}
	for i := range r.Operations {
		if op := &r.Operations[i]; op.Origin != nil {
			var onDevice int64
			for j := i + 1; j < len(r.Operations) && op.Kind.IsTransfer(); j++ {
				if work := &r.Operations[j]; work.Kind == event.DeviceCopy && work.ID == op.ID {
					onDevice += work.End - work.Start
				}
			}
			c := pool.At(&a.clocks, op.Origin.Index)
			c.host, c.device = c.host+op.End-op.Start, c.device+cmp.Or(onDevice, op.End-op.Start)
		}
	}
}

func (a *Analysis) observe(r *event.Region, operations []event.Operation) {
	a.origins.observe(r, operations)
	for _, d := range a.detectors {
		d.observe(r, operations)
	}
}

// Revise returns the findings that are new, withdrawn, much grown or differently advised, or with
// exact all that have changed at all.
func (a *Analysis) Revise(exact bool) (revised []Finding) {
	current := map[findingKey]bool{}
	revise := func(f Finding) {
		key := findingKey{f.Kind, f.Item}
		last := a.reported[key]
		grown := exact || float64(f.Count) >= revisionGrowth*float64(last.Count)
		if f.Advice != last.Advice || grown && (f.Cost != last.Cost || f.Saving != last.Saving || f.Evidence != last.Evidence) {
			f.Revision = last.Revision + 1
			a.reported[key], revised = f, append(revised, f)
		}
	}
	for _, f := range a.findings() {
		current[findingKey{f.Kind, f.Item}] = true
		revise(f)
	}
	for key := range a.reported {
		if !current[key] {
			revise(Finding{Kind: key.kind, Item: key.item})
		}
	}
	return revised
}

// elsewhere is the item of the findings past the limit.
var elsewhere = &event.Item{}

// findings returns those that save most first.
func (a *Analysis) findings() (all []Finding) {
	a.origins.relate()
	for _, d := range a.detectors {
		all = append(all, d.findings()...)
	}
	all = onePerCause(a.content.withStays(all))
	restrictToTwins(all, a.unused.items)
	for i := range all {
		f := &all[i]
		if f.Item.Map.Has(event.MapByMapper) && f.Kind != SmallTransfers {
			f.Advice = noEdit(f.Item, byMapper)
		}
		if f.Origin != nil {
			// On a GPU the host's time for a copy includes waiting for the kernel before it.
			if c := pool.At(&a.clocks, f.Origin.Index); c.host > 0 {
				scale := float64(c.device) / float64(c.host)
				f.Time, f.Saving = int64(float64(f.Time)*scale), int64(float64(f.Saving)*scale)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Finding) int { return cmp.Or(cmp.Compare(b.Saving, a.Saving), cmp.Compare(b.Time, a.Time)) })
	kept := slices.Clone(all[:min(len(all), maxFindings)])
	for _, f := range all[len(kept):] {
		at := slices.IndexFunc(kept[maxFindings:], func(rest Finding) bool { return rest.Kind == f.Kind })
		if at < 0 {
			at, kept = len(kept)-maxFindings, append(kept, Finding{
				Kind: f.Kind, Item: elsewhere, Evidence: "Further lines have findings of this kind.",
				Advice: "Fix the larger findings first, and then trace the program again.",
			})
		}
		kept[maxFindings+at].add(f.Cost, 1)
		kept[maxFindings+at].Saving += f.Saving
	}
	return kept
}
