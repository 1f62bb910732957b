package devices

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

// A device reports its work late and out of order. So the starts and ends of what the host and the
// devices did are held back, and then swept in order of time.

// heldEdges is how many are held back. Then the older half is swept.
const heldEdges = 1 << 14

// doing is what the host does. Where its threads do several things, the first in this list counts.
type doing int32

const (
	paused doing = iota
	launching
	inMPI
	inHostCode
	// onDevice is the work of device 0, and the numbers after it that of the other devices.
	onDevice
)

type edge struct {
	time   int64
	what   doing
	change int32
}

type deviceWork struct {
	timed bool
	open  int32
	// busy goes by what the host did meanwhile. late is work that was reported after its time had been swept.
	busy [onDevice]int64
	late int64
}

type idleness struct {
	hasDeviceTime func() bool
	edges         []edge
	// settled is the time up to which all has been swept.
	settled  int64
	open     [onDevice]int32
	host     [onDevice]int64
	devices  []deviceWork
	pausedAt int64
}

// HostDone implements event.Handler.
func (r *Recorder) HostDone(region *event.Region) { r.idle.add(launching, region.Start, region.End) }

// Region implements event.Handler.
func (r *Recorder) Region(region *event.Region) {
	for i := range region.Operations {
		if op := &region.Operations[i]; op.Count == 0 { // a sum stands for what Surplus has taken
			r.Surplus(region, op)
		}
	}
}

// Surplus implements event.Handler.
func (r *Recorder) Surplus(region *event.Region, op *event.Operation) {
	if !op.Kind.IsDeviceSide() || uint32(region.Device) >= maxDevices {
		return
	}
	work := pool.At(&r.idle.devices, int(region.Device))
	work.timed = true
	work.late += max(0, min(op.End, r.idle.settled)-op.Start)
	r.idle.add(onDevice+doing(region.Device), op.Start, op.End)
}

// Call implements event.Handler.
func (r *Recorder) Call(c *event.Call) {
	if !c.Listening {
		r.idle.add(inMPI, c.End-c.OwnTime()-c.Nested, c.End)
	}
}

// Pause implements event.Handler. Nothing is known of a pause, so it is no idle time.
func (r *Recorder) Pause(pauses bool, now int64) {
	if pauses {
		r.idle.pausedAt = cmp.Or(r.idle.pausedAt, now)
	} else {
		r.idle.resume(now)
	}
}

func (d *idleness) resume(now int64) {
	if d.pausedAt != 0 {
		d.add(paused, d.pausedAt, now)
		d.pausedAt = 0
	}
}

func (d *idleness) add(what doing, start, end int64) {
	if start = max(start, d.settled); start >= end {
		return
	}
	// Most runs have no device time, and need not pay for sorting. Until a device speaks, what threads do at once counts in the order of its ends.
	if len(d.devices) == 0 && len(d.edges) == 0 && !d.hasDeviceTime() {
		d.advance(start)
		d.host[what], d.settled = d.host[what]+end-start, end
		return
	}
	if d.edges = append(d.edges, edge{start, what, 1}, edge{end, what, -1}); len(d.edges) >= heldEdges {
		d.sweep(heldEdges / 2)
	}
}

func (d *idleness) sweep(count int) {
	slices.SortFunc(d.edges, func(a, b edge) int { return cmp.Compare(a.time, b.time) })
	for _, e := range d.edges[:count] {
		d.advance(e.time)
		if e.what < onDevice {
			d.open[e.what] += e.change
		} else {
			d.devices[e.what-onDevice].open += e.change
		}
	}
	d.edges = slices.Delete(d.edges, 0, count)
}

func (d *idleness) advance(time int64) {
	what, length := paused, max(0, time-d.settled)
	for what < inHostCode && d.open[what] == 0 {
		what++
	}
	d.host[what], d.settled = d.host[what]+length, d.settled+length
	for i := range d.devices {
		if work := &d.devices[i]; work.open > 0 {
			work.busy[what] += length
		}
	}
}

func (d *idleness) finish(end int64) {
	d.resume(end)
	d.sweep(len(d.edges))
	d.advance(end)
}

// of takes the host to have been in a construct while the device did the work that it reported late, as far as that can be.
func (d *idleness) of(device int) *Idle {
	if device >= len(d.devices) || !d.devices[device].timed {
		return nil
	}
	work := &d.devices[device]
	late := work.late
	during := func(what doing) int64 {
		idle := d.host[what] - work.busy[what]
		taken := min(idle, late)
		late -= taken
		return idle - taken
	}
	return &Idle{Launching: during(launching), MPI: during(inMPI), Host: during(inHostCode)}
}
