package offload

import (
	"cmp"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/shim"
)

// An operation may outlive its region by this much before it is taken never to end.
const operationOverhang = int64(time.Minute)

// openOperation is an operation between its begin and its end.
type openOperation struct {
	shim.Operation
	region  *region
	kind    event.Kind
	code    int32
	start   int64
	legacy  bool
	runtime bool
	freed   event.Buffer // a delete's
}

func (open *openOperation) mayIssueWork(byRuntimeID bool) bool {
	return open.ID != 0 && open.kind != event.Alloc && open.kind != event.Delete && (byRuntimeID || !open.region.legacy)
}

// MayIssueWork implements device.Host.
func (m *Decoder) MayIssueWork(id uint64) bool {
	for _, t := range m.threads {
		for at := range t.operations {
			if open := &t.operations[at]; open.ID == id {
				return open.mayIssueWork(m.DeviceTime.JoinsRuntimeIDs())
			}
		}
	}
	return false
}

func (m *Decoder) consumeOperation(e *shim.Entry) {
	t, record := m.thread(e.Ring), shim.PayloadOf[shim.Operation](&e.Record)
	kind := event.Submit
	if e.Kind == shim.RecordData {
		kind = operationKind(e.Code)
	}
	owner, at := t, -1
	if e.Flags&shim.FlagBegin == 0 {
		owner, at = m.operationThatEnds(t, kind, record)
	}
	if at < 0 {
		m.beginOperation(t, kind, e)
		owner, at = t, len(t.operations)-1
	}
	if e.Flags&shim.FlagEnd != 0 {
		owner.operations[at].takeWhatOnlyTheEndKnows(record)
		m.endOperation(owner, at, e.Nanos, false, false)
	} else if e.End != nil {
		owner.operations[at].takeWhatOnlyTheEndKnows(shim.PayloadOf[shim.Operation](e.End))
		m.endOperation(owner, at, e.EndNanos, false, false)
	}
}

// beginOperation also stands in for a begin that never came, with no duration.
func (m *Decoder) beginOperation(t *thread, kind event.Kind, e *shim.Entry) {
	if len(t.operations) == maxOpenOperations {
		m.abandonOperation(t, 0, t.operations[0].start, false)
	}
	record := shim.PayloadOf[shim.Operation](&e.Record)
	r := m.regionOfOperation(t, kind, e)
	if r != nil {
		r.holds++
	} else {
		under, asyncCall := m.scopes.OfRunningTask(t.ring)
		r = m.newRegion(t, under, event.NoRegion, e.Nanos)
		r.Repeats, r.quiet = e.Repeats, e.Flags&shim.FlagQuiet != 0
		if e.Flags&shim.FlagNoRegion != 0 {
			r.Site = m.sources.Site(0, cmp.Or(asyncCall, record.Region))
		}
		m.beginStay(t, r, kind, e)
	}
	open := pool.Extend(&t.operations)
	open.Operation, open.region, open.runtime = *record, r, e.Flags&shim.FlagRuntime != 0
	open.kind, open.code, open.start, open.legacy = kind, e.Code, e.Nanos, e.Flags&shim.FlagLegacy != 0
	if e.Flags&shim.FlagBegin == 0 {
		open.ID = 0 // the slot holds an old value
	}
	if kind == event.Delete {
		// Now, not at its end: by then another thread may have been given the address.
		m.freeAtDeleteBegin(open)
		if e.Flags&shim.FlagTallied != 0 && open.Bytes == 0 {
			m.talliedDeleteBytes += open.freed.Bytes
		}
	}
}

func (m *Decoder) abandonOperation(t *thread, at int, end int64, died bool) {
	m.endOperation(t, at, end, true, died)
}

func (m *Decoder) endOperation(t *thread, at int, end int64, incomplete, died bool) {
	open := &t.operations[at]
	r := open.region
	end = max(end, open.start)

	op := pool.Extend(&r.Operations)
	*op = event.Operation{}
	op.Kind, op.Src, op.Dest, op.ID = open.kind, event.NoDevice, event.NoDevice, open.ID
	op.Start, op.End, op.Repeats, op.Incomplete, op.Died = open.start, end, r.Repeats, incomplete, died
	if open.kind == event.Submit {
		op.Code = open.code
		if r.Site != nil {
			op.Name = r.Site.Kernel
		}
	} else {
		m.describeData(t, open, op)
		if t.nextCopy != nil {
			m.attachContent(t, r, op)
		}
	}
	if len(r.Operations) > event.MaxOperations && !op.Incomplete {
		if !r.quiet {
			m.Surplus(&r.Region, op)
		}
		if op.Kind == event.Delete && op.Allocation != 0 {
			r.SurplusFreed = append(r.SurplusFreed, op.Allocation)
		}
		r.Operations = r.Operations[:len(r.Operations)-1]
	}
	if m.DeviceTime.Announced() && open.mayIssueWork(m.DeviceTime.JoinsRuntimeIDs()) {
		m.DeviceTime.NoteIssuer(&r.Region, op, r.deviceOr(r.operationsDevice))
	}

	if last := len(t.operations) - 1; at == last {
		t.operations = t.operations[:last]
	} else {
		t.operations = append(t.operations[:at], t.operations[at+1:]...)
	}
	r.lastActive = max(r.lastActive, end)
	if r.Kind == event.NoRegion {
		r.End = end
		m.timeline.Leave(r.stay, end)
	}
	m.unhold(r)
}

// describeData fills in a data operation's devices, addresses, allocation and variable.
func (m *Decoder) describeData(t *thread, open *openOperation, op *event.Operation) {
	r := open.region
	op.SrcAddress, op.DestAddress = open.SrcAddress, open.DestAddress
	op.Bytes, op.HasBytes, op.Runtime = open.Bytes, open.Bytes != 0, open.runtime
	switch open.kind {
	case event.Alloc:
		op.Src, op.Dest, op.HasBytes = event.Host, m.deviceOfAlloc(open), true
		op.Name = r.variable(op.SrcAddress, op.Bytes)
		op.Item = m.items.of(r.Site, op.Name)
		op.Global = m.sources.IsLinked(op.SrcAddress)
		m.allocateAtEnd(r, op)
	case event.Delete:
		op.Src, op.DestAddress = open.freed.Device, 0
		if open.freed.ID != 0 {
			op.Bytes, op.HasBytes = open.freed.Bytes, true
			op.Name = r.variable(open.freed.Host, op.Bytes)
			join(op, &open.freed)
		}
	case event.ToDevice, event.FromDevice, event.BetweenDevices:
		op.HasBytes = true
		m.directionFromTypeAndNumbers(open, op)
		m.joinTransfer(t, r, op)
	case event.Memset:
		op.Dest = r.deviceOr(open.DestDevice)
		join(op, m.allocations.containing(op.Dest, op.DestAddress))
	case event.Associate, event.Disassociate:
		op.Src, op.Dest = event.Host, r.deviceOr(open.DestDevice)
	default:
		op.Code = open.code
		op.Src, op.Dest = m.devices.hostIsMinusOne(open.SrcDevice), m.devices.hostIsMinusOne(open.DestDevice)
	}
	if op.Item == nil {
		op.Item = m.items.of(r.Site, op.Name)
	}
	if op.Item.Map == 0 && op.Item.Variable != "" && r.Kind != event.NoRegion {
		op.Item.Map = r.items.MapType(op.Name)
	}
	if r.operationsDevice == event.NoDevice && max(op.Src, op.Dest) >= 0 && op.Kind != event.BetweenDevices {
		r.operationsDevice = max(op.Src, op.Dest)
	}
}

func (m *Decoder) joinTransfer(t *thread, r *region, op *event.Operation) {
	device, address, host := op.Dest, op.DestAddress, op.SrcAddress
	switch op.Kind {
	case event.BetweenDevices:
		join(op, cmp.Or(m.allocations.containing(device, address), m.allocations.containing(op.Src, op.SrcAddress)))
		return
	case event.FromDevice:
		device, address, host = op.Src, op.SrcAddress, op.DestAddress
	default:
	}
	op.Name = r.variable(host, op.Bytes)
	buffer := m.allocations.containing(device, address)
	if buffer == nil {
		buffer = t.bufferOfEnclosingDelete(device, address)
	}
	if buffer == nil {
		buffer = m.addressFromNextTransfer(device, address, host)
	}
	if buffer != nil && buffer.Host == 0 {
		buffer.Host = host
	}
	join(op, buffer)
}

// join makes the operation part of a buffer's life.
func join(op *event.Operation, buffer *event.Buffer) {
	if buffer == nil {
		return
	}
	op.Allocation, op.Origin, op.Host = buffer.ID, buffer.Origin, buffer.Host
	op.Global, op.Runtime = op.Global || buffer.Global, op.Runtime || buffer.Runtime
	if op.Name == "" {
		op.Name = buffer.Origin.Variable
	}
	if buffer.Remapped {
		op.Remapped = 1
	}
}

func (r *region) variable(host, bytes uint64) string {
	if r.Kind == event.NoRegion || host == 0 {
		return ""
	}
	return r.items.Variable(host, bytes)
}

func (m *Decoder) expireOperations(now int64) {
	for _, t := range m.threads {
		for at := len(t.operations) - 1; at >= 0; at-- {
			if r := t.operations[at].region; r.Kind != event.NoRegion && r.owner == nil && now-r.End > operationOverhang {
				m.abandonOperation(t, at, r.End, false)
			}
		}
	}
}
