package offload

import (
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/scope"
	"github.com/omptel/omptel/mapping/source"
	"github.com/omptel/omptel/mapping/timeline"
	"github.com/omptel/omptel/shim"
)

// No runtime nests so deep: past these, the oldest on the thread is taken never to end.
const (
	maxOpenRegions    = 64
	maxOpenOperations = 256
)

// region is a Region while it is being put together.
type region struct {
	event.Region
	owner  *thread // nil once it has ended
	stay   *timeline.Stay
	slot   uint64
	legacy bool
	// quiet says that it only keeps the table of buffers true, and is not handed over.
	quiet bool
	// holds counts the reasons to keep it back: it is open, an operation of it is, or an
	// alloc of it waits for its address.
	holds            int
	lastActive       int64
	operationsDevice int32
	items            source.Items
	hashed           []*hashedCopy
	// surplus sums up the operations that it cannot hold.
	surplus event.Sums
}

// newRegion returns a region with one hold. It takes over a reference to the scope, and t may be nil.
func (m *Decoder) newRegion(t *thread, under *event.Scope, kind event.Kind, start int64) *region {
	r := m.spare.Get()
	if r.Slot == 0 {
		m.regions = append(m.regions, r)
		r.Slot = len(m.regions)
	}
	r.SurplusFreed = r.SurplusFreed[:0]
	r.Timing = event.Timing{Start: start}
	r.Kind, r.Code, r.ID, r.Thread = kind, 0, 0, 0
	if t != nil {
		r.Thread = m.scopes.ThreadID(t.ring)
	}
	r.Device, r.DeviceType, r.TypeInferred, r.Nowait = event.NoDevice, "", false, false
	r.Site, r.Callers, r.Scope, r.Operations = nil, nil, under, r.Operations[:0]
	r.owner, r.slot, r.legacy, r.quiet = nil, 0, false, false
	r.holds, r.lastActive, r.operationsDevice = 1, start, event.NoDevice
	return r
}

func (m *Decoder) consumeRegion(e *shim.Entry) {
	t, record := m.thread(e.Ring), shim.PayloadOf[shim.Region](&e.Record)
	var r *region
	if e.Flags&shim.FlagBegin == 0 {
		r = m.regionThatEnds(t, e)
	}
	if r == nil {
		r = m.beginRegion(t, e)
	}
	if e.Flags&shim.FlagEnd != 0 {
		r.takeDeviceFromEitherEnd(record.Device)
		m.allocsFollowTheirRegion(r)
		m.endRegion(r, e.Nanos)
	}
}

// beginRegion also stands in for a begin that never came, with no duration.
func (m *Decoder) beginRegion(t *thread, e *shim.Entry) *region {
	record := shim.PayloadOf[shim.Region](&e.Record)
	begins, legacy := e.Flags&shim.FlagBegin != 0, e.Flags&shim.FlagLegacy != 0
	if begins {
		m.closeRegionWhoseSlotIsReused(t, record, legacy)
	}
	if len(t.regions) == maxOpenRegions {
		m.abandonRegion(t.regions[0], t.regions[0].lastActive, false)
	}
	kind, nowait := regionKind(e.Code)
	callers, deferred := m.scopes.CallersOfTask(record.Task)
	r := m.newRegion(t, m.scopes.OfCreator(t.ring, record.Task), kind, e.Nanos)
	r.owner, r.slot, r.legacy, r.quiet = t, record.Slot, legacy, e.Flags&shim.FlagQuiet != 0
	r.Repeats, r.Nowait = e.Repeats, nowait || record.Task != 0
	r.Site = m.sources.Site(record.Location, record.Code)
	if r.Callers = callers; !deferred {
		r.Callers = m.sources.Callers(t.ring, record.Path, record.Code, r.Site, r.Scope)
	}
	if begins || legacy { // else the slot holds an old value
		r.ID = record.ID
	}
	if kind == event.Unknown {
		r.Code = e.Code
	}
	r.takeDeviceFromEitherEnd(record.Device)
	m.sources.TakeItems(e.Ring, &r.items)
	t.regions = append(t.regions, r)
	m.beginStay(t, r, kind, e)
	return r
}

// beginStay puts a region, or an operation outside any, on its thread's timeline.
func (m *Decoder) beginStay(t *thread, r *region, kind event.Kind, e *shim.Entry) {
	r.stay = nil
	if !r.quiet {
		a := timeline.Activity{Kind: timeline.Offload, Name: kind.String(), Site: r.Site, Repeats: e.Repeats, CanStep: kind.IsRegion()}
		r.stay = m.timeline.Enter(t.ring, a, e.Nanos)
	}
}

func (m *Decoder) endRegion(r *region, end int64) {
	t := r.owner
	at := slices.Index(t.regions, r)
	t.regions = append(t.regions[:at], t.regions[at+1:]...)
	r.owner, r.End = nil, max(end, r.Start)
	m.timeline.Leave(r.stay, r.End)
	m.unhold(r)
}

func (m *Decoder) abandonRegion(r *region, end int64, died bool) {
	r.Incomplete, r.Died = true, died
	m.endRegion(r, end)
}

// openRegion finds a region by its id, on this thread first.
func (m *Decoder) openRegion(t *thread, id uint64) *region {
	if r := t.openRegion(id); r != nil || id == 0 {
		return r
	}
	for _, other := range m.threads {
		if r := other.openRegion(id); r != nil {
			return r
		}
	}
	return nil
}

func (t *thread) openRegion(id uint64) *region {
	for i := len(t.regions) - 1; i >= 0; i-- {
		if t.regions[i].ID == id {
			return t.regions[i]
		}
	}
	return nil
}

func (t *thread) innermostRegion() *region {
	if len(t.regions) == 0 {
		return nil
	}
	return t.regions[len(t.regions)-1]
}

// unhold passes the region on when the last reason to keep it is gone.
func (m *Decoder) unhold(r *region) {
	if r.holds--; r.holds > 0 {
		return
	}
	if r.quiet {
		m.dropContent(r)
		m.recycle(r)
		return
	}
	r.takeDeviceFromOperations()
	r.DeviceType, r.TypeInferred = m.devices.typeOnUse(r.Device)
	m.handler.HostDone(&r.Region)
	m.dropContent(r)
	m.DeviceTime.Await(&r.Region)
}

// Deliver is the end of a region's life.
func (m *Decoder) Deliver(r *event.Region) {
	surplus := &m.regions[r.Slot-1].surplus
	r.Operations = surplus.MoveTo(r.Operations)
	surplus.Reset()
	m.handler.Region(r)
	m.recycle(m.regions[r.Slot-1])
}

func (m *Decoder) recycle(r *region) {
	m.scopes.Release(r.Scope)
	m.spare.Put(r)
}

// Surplus implements device.Host.
func (m *Decoder) Surplus(r *event.Region, op *event.Operation) {
	m.regions[r.Slot-1].surplus.Add(op)
	m.handler.Surplus(r, op)
}

// NewRegion implements device.Host.
func (m *Decoder) NewRegion(device int32, start int64) *event.Region {
	r := m.newRegion(nil, scope.Retain(m.scopes.Process()), event.NoRegion, start)
	r.Device = device
	r.DeviceType, r.TypeInferred = m.devices.typeOnUse(device)
	return &r.Region
}

func (m *Decoder) loadImage(e *shim.Entry) {
	r := m.newRegion(m.thread(e.Ring), scope.Retain(m.scopes.Current(e.Ring)), event.NoRegion, e.Nanos)
	r.End = e.Nanos + 1 // Jaeger warns of a span without duration
	r.Operations = append(r.Operations, event.Operation{
		Class:  event.Class{Kind: event.DeviceLoad, Src: event.NoDevice, Dest: m.devices.globalNumber(e.Code)},
		Timing: r.Timing,
		Bytes:  shim.PayloadOf[shim.Operation](&e.Record).Bytes,
	})
	load := &r.Operations[0]
	load.HasBytes = load.Bytes != 0
	r.Device = load.Dest
	if d := m.devices.find(r.Device); d != nil {
		r.DeviceType, r.TypeInferred = d.typeName, d.renumbered
	}
	m.Deliver(&r.Region)
}
