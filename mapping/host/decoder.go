package host

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/scope"
	"github.com/omptel/omptel/mapping/source"
	"github.com/omptel/omptel/mapping/timeline"
	"github.com/omptel/omptel/shim"
)

// Decoder accepts records in any order, and with any values.
type Decoder struct {
	Scopes   *scope.Decoder
	Sources  *source.Resolver
	Timeline *timeline.Timeline
	// Nanos converts a recent reading of the records' clock to wall time.
	Nanos func(ticks uint64) int64

	open  [1 << shim.ParallelRingBits]*event.Scope // by the ring that began them
	stays [1 << shim.ParallelRingBits]*timeline.Stay
}

// Consume takes the records from shim.RecordFirstHost on.
func (d *Decoder) Consume(e *shim.Entry) {
	record := shim.PayloadOf[shim.Parallel](&e.Record)
	switch region := d.open[record.ID%uint64(len(d.open))]; {
	case e.Kind == shim.RecordParallel && e.Flags&shim.FlagBegin != 0:
		d.CloseThread(e.Ring, e.Nanos, false)
		site := d.Sources.Site(record.Location, record.Code)
		callers := d.Sources.Callers(e.Ring, uint32(record.Path), record.Code, site, nil)
		d.open[e.Ring] = d.Scopes.BeginParallel(e.Ring, record.ID, site, callers, event.Timing{Start: e.Nanos, Repeats: e.Repeats})
		d.stays[e.Ring] = d.Timeline.Enter(e.Ring, timeline.Activity{
			Kind: timeline.Enclosure, Name: event.Parallel.String(), Site: d.open[e.Ring].Site, Repeats: e.Repeats, CanStep: true,
		}, e.Nanos)
	case region == nil || region.ID != record.ID:
	case e.Kind == shim.RecordJoin:
		d.Scopes.Join(e.Ring, region)
	case e.Kind == shim.RecordParallel && region == d.open[e.Ring]:
		region.Threads = max(e.Code, 0)
		wait := d.Nanos(e.Time) - d.Nanos(e.Time-record.WaitTicks)
		region.Wait = max(0, min(wait, int64(region.Threads)*(e.Nanos-region.Start)))
		region.WaitIsEstimate = d.isSampled(region, e)
		d.end(e.Ring, event.Timing{End: e.Nanos})
	}
}

// isSampled says whether the library has only estimated the wait of a region that ends. A sum of
// regions counts as estimated unless they were long enough for any short ones not to matter.
func (d *Decoder) isSampled(region *event.Scope, end *shim.Entry) bool {
	const negligible = 100
	if int64(region.ID>>shim.ParallelRingBits)+region.Repeats <= shim.ExactRegions {
		return false
	}
	short := d.Nanos(end.Time) - d.Nanos(end.Time-shim.ShortRegionTicks)
	return (end.Nanos-region.Start)/region.Times() < short*min(region.Times(), negligible)
}

// CloseThread ends, as incomplete, the region that is still open on a ring.
func (d *Decoder) CloseThread(ring int, now int64, died bool) {
	if d.open[ring] != nil {
		d.end(ring, event.Timing{End: now, Incomplete: true, Died: died})
	}
}

func (d *Decoder) end(ring int, how event.Timing) {
	d.Timeline.Leave(d.stays[ring], how.End)
	d.Scopes.EndParallel(d.open[ring], how)
	d.open[ring] = nil
}
