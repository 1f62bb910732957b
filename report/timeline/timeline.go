package timeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// All rows share these, which keeps the page to a few megabytes.
const (
	spanBudget = 100_000
	binBudget  = 128_000
)

// layer is what a span is drawn as. timeline_paint.js has the same numbers.
type layer uint8

const (
	submits layer = iota
	kernels
	toDevice
	fromDevice
	between
	timedToDevice // by the device's own clock, like kernels
	timedFromDevice
	timedBetween
	allocations
	regions
	calls
	parallels
	painted // those from here on only name the time that they enclose
	steps
	scopes
)

// Builder takes spans in any order.
type Builder struct {
	rows map[*saved.Process]*row
	kept int
}

type row struct {
	window   saved.Window
	items    []item
	shortest int64 // no span as short as this is kept any more
	bins     bins
	averaged int64 // operations in the bins
	ended    bool
	stepsEnd int64
	failure  string
	open     item // the latest notice, which has no name if its call has since ended
}

type item struct {
	saved.Window
	time   int64 // less than the window, for a run of polls
	amount int64 // the number of a step, or else bytes
	layer  layer
	// name is the span's. subject is its variable or its kernel's symbol.
	name, subject string
	site          saved.Site
}

// NewBuilder returns a Builder that has seen no span.
func NewBuilder() *Builder { return &Builder{rows: map[*saved.Process]*row{}} }

// Add takes one span.
func (b *Builder) Add(span *saved.Span) {
	r := b.rows[span.Process]
	if r == nil {
		r = &row{}
		b.rows[span.Process] = r
	}
	if span.EndsSteps() {
		r.stepsEnd = span.Start
	}
	layer, drawn := layerOf(span)
	it := item{Window: span.Window, time: span.Duration, layer: layer}
	switch {
	case span.Role == spans.RoleProcess:
		if r.ended = true; span.Failed() {
			r.failure = cmp.Or(span.Message, "failed")
		}
	case span.Role == spans.RoleOpen:
		r.addNotice(span)
	case !drawn:
		return
	case span.Folded, it.Length() <= r.shortest:
		b.average(r, it, span.Count)
	default:
		r.items = append(r.items, it.describing(span))
		if b.kept++; b.kept > 2*spanBudget {
			b.prune()
		}
	}
	r.window = r.window.Join(span.Window)
}

func (it item) describing(span *saved.Span) item {
	it.name, it.subject, it.site, it.amount = span.Name, span.Variable, span.Site, span.Bytes
	switch it.layer {
	case steps:
		it.name, it.amount = "step", span.Int(spans.KeyStep)
	case submits, kernels:
		it.subject = span.Text(spans.KeyKernelName)
	case regions, parallels: // The span's name repeats its site.
		it.name = strings.ReplaceAll(span.Operation, "_", " ")
	case calls, scopes:
		it.subject = span.Name
	default:
	}
	return it
}

func (r *row) addNotice(span *saved.Span) {
	if span.End < r.open.End {
		return
	}
	r.open = item{Window: span.Window, time: span.Length(), name: span.Name, layer: scopes}
	switch operation := span.Text(spans.KeyOpenOperation); {
	case span.Bool(spans.KeyOpenEnded):
		r.open.name = ""
	case strings.HasPrefix(operation, "MPI_"):
		r.open.layer = calls
	case saved.KindOf(operation).IsRegion():
		r.open.layer = regions
	}
}

func layerOf(span *saved.Span) (_ layer, drawn bool) {
	switch kind := span.Kind; {
	case span.Role == spans.RoleStep:
		return steps, true
	case span.Role == spans.RoleApplication, span.Role == spans.RoleHost:
		return scopes, true
	case span.Role != "":
		return 0, false
	case span.MPIOperation != "":
		return calls, true
	case kind == event.Submit:
		return submits, true
	case kind == event.Kernel:
		return kernels, true
	case kind == event.ToDevice:
		return toDevice, true
	case kind == event.FromDevice:
		return fromDevice, true
	case kind == event.BetweenDevices:
		return between, true
	case kind == event.DeviceCopy && span.Direction == event.HostToDevice.String():
		return timedToDevice, true
	case kind == event.DeviceCopy && span.Direction == event.DeviceToHost.String():
		return timedFromDevice, true
	case kind == event.DeviceCopy:
		return timedBetween, true
	case kind == event.Alloc, kind == event.Delete:
		return allocations, true
	case kind == event.Parallel:
		return parallels, true
	}
	return regions, span.Kind.IsRegion()
}

func (b *Builder) average(r *row, it item, count int64) {
	if it.layer < painted && it.time > 0 {
		r.averaged += count
		r.bins.add(it.layer, it.Start, it.End, float64(it.time), b.binLimit())
	}
}

func (b *Builder) binLimit() int { return min(max(binBudget/len(b.rows), 8), 1024) }

// prune leaves each row its share of the budget.
func (b *Builder) prune() {
	share := spanBudget / len(b.rows)
	b.kept = 0
	for _, r := range b.rows {
		if len(r.items) > share {
			slices.SortFunc(r.items, func(x, y item) int { return cmp.Compare(y.Length(), x.Length()) })
			r.shortest = r.items[share].Length()
			for _, it := range r.items[share:] {
				b.average(r, it, 1)
			}
			r.items = slices.Clone(r.items[:share])
		}
		b.kept += len(r.items)
	}
}
