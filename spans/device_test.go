package spans_test

import (
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
)

// deviceRing is that of the runtime's helper thread.
const deviceRing = 2

// startDeviceTime gives every later copy and launch a record of OMPT's device tracing. They come late, in batches.
func (r *run) startDeviceTime() {
	r.late = []shim.Record{}
	r.memory.Put(deviceRing, shim.Record{Time: uint64(r.now), Kind: shim.RecordTraceStart}, "")
	r.deliverDeviceRecords()
}

func (r *run) workOnDevice(record *shim.Record) {
	op := shim.PayloadOf[shim.Operation](record)
	work := shim.TraceWork{Operation: op.ID, Region: op.Region, Start: record.Time - 200, End: record.Time - 100, Size: op.Bytes, Type: record.Code}
	switch {
	case record.Flags&shim.FlagEnd == 0:
	case record.Kind == shim.RecordSubmit:
		r.late = append(r.late, shimtest.Record(shim.RecordTraceKernel, 0, 0, work))
	case record.Kind == shim.RecordData:
		r.late = append(r.late, shimtest.Record(shim.RecordTraceData, 0, 0, work))
	}
	if len(r.late) == 5000 {
		r.wait(0)
	}
}

func (r *run) deliverDeviceRecords() {
	if r.late == nil {
		return
	}
	now := uint64(r.now)
	clock := shimtest.Record(shim.RecordTraceClock, 0, 0, shim.TraceClock{Device: now, Monotonic: now, Ticks: now})
	for _, record := range append([]shim.Record{clock}, r.late...) {
		record.Time = now
		r.memory.Put(deviceRing, record, "")
	}
	r.late = r.late[:0]
}
