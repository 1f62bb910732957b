package offload

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/device"
	"github.com/omptel/omptel/mapping/scope"
	"github.com/omptel/omptel/mapping/source"
	"github.com/omptel/omptel/mapping/timeline"
	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/shim"
)

// Decoder accepts records in any order, and with any values.
type Decoder struct {
	// DeviceTime holds regions back for the device's own records.
	DeviceTime *device.Decoder
	// Seen says whether any target callback fired.
	Seen bool

	handler  event.Handler
	scopes   *scope.Decoder
	sources  *source.Resolver
	timeline *timeline.Timeline
	lost     event.Losses

	threads     []*thread // by ring
	regions     []*region // by slot, less 1
	spare       pool.Of[region]
	devices     devices
	allocations allocations
	unaddressed []unaddressed
	items       items
	spareCopies pool.Of[hashedCopy]
	// memory is the next change to hand over. It has the time of the latest operation.
	memory event.MemoryChange
	// talliedDeleteBytes is what threads without a ring freed. LLVM gives their tally no sizes.
	talliedDeleteBytes uint64
}

// thread is what is open on one ring.
type thread struct {
	ring       int
	regions    []*region
	operations []openOperation
	nextCopy   *hashedCopy
	arriving   *region // waits for its copy's content
}

// New returns a Decoder for one process. Nanos converts the records' clock to wall time.
func New(
	handler event.Handler, scopes *scope.Decoder, sources *source.Resolver, line *timeline.Timeline, lost event.Losses, nanos func(uint64) int64,
) *Decoder {
	m := &Decoder{
		handler: handler, scopes: scopes, sources: sources, timeline: line, lost: lost,
		devices: newDevices(), allocations: newAllocations(), items: items{known: map[event.Item]*knownItem{}},
	}
	m.DeviceTime = device.New(m, lost, nanos)
	return m
}

// Consume takes the records of devices, regions and operations.
func (m *Decoder) Consume(e *shim.Entry) {
	switch {
	case e.Kind == shim.RecordDeviceInit:
		m.devices.initialize(e.Code, source.Clean(string(e.Text), source.MaxName))
	case e.Kind == shim.RecordDeviceFini:
		m.devices.finalize(e.Code)
	case e.Kind == shim.RecordDeviceLoad:
		m.loadImage(e)
	case e.Flags&(shim.FlagBegin|shim.FlagEnd) == 0:
	case e.Kind == shim.RecordRegion:
		m.Seen = true
		m.consumeRegion(e)
	default:
		m.Seen = true
		m.memory.Time, m.memory.Repeated = e.Nanos, e.Repeats > 0
		m.consumeOperation(e)
	}
}

func (m *Decoder) thread(ring int) *thread {
	for len(m.threads) <= ring {
		m.threads = append(m.threads, &thread{ring: len(m.threads)})
	}
	return m.threads[ring]
}

// IsIdle says that nothing is open on a ring, or waits for what comes next there. With device time it never
// is: each of the device's records must find its own operation.
func (m *Decoder) IsIdle(ring int) bool {
	t := m.thread(ring)
	return len(t.regions)+len(t.operations)+len(m.unaddressed) == 0 && !m.DeviceTime.Announced()
}

// IsSelfContained is false for a record that leaves something on a device for later, or finds it there.
func IsSelfContained(record *shim.Record) bool {
	if record.Kind == shim.RecordRegion {
		kind, _ := regionKind(record.Code)
		return kind == event.Target
	}
	return record.Kind != shim.RecordData || record.Flags&shim.FlagNoRegion == 0
}

// CloseThread ends, as incomplete, whatever is still open on a ring.
func (m *Decoder) CloseThread(ring int, now int64, died bool) {
	t := m.thread(ring)
	m.stopAwaitingContent(t)
	for len(t.operations) > 0 {
		m.abandonOperation(t, len(t.operations)-1, now, died)
	}
	for len(t.regions) > 0 {
		m.abandonRegion(t.regions[0], now, died)
	}
}

// Tick stops waiting for what is overdue.
func (m *Decoder) Tick(now int64) {
	m.expireOperations(now)
	m.expireUnaddressed(now)
	m.DeviceTime.Tick(now)
}

// Finish hands over what is still held back, and what the library could only count.
func (m *Decoder) Finish(unrecorded *[shim.Tallies]shim.Tally, now int64) {
	for len(m.unaddressed) > 0 {
		m.forgetUnaddressed(0)
	}
	m.DeviceTime.Finish()
	m.deliverUnrecorded(unrecorded, now)
}
