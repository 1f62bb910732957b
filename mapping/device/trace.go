package device

// This file reads the records of OMPT's device tracing, each of which names its operation.

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/source"
	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/shim"
)

// maxEarly is how many records may name an operation before it has ended. One is due.
const maxEarly = 8

// trace is the backEnd for OMPT's device tracing, which AMD's runtime has.
type trace struct {
	*Decoder
	clockOffset int64
	types       map[string]bool
	clocks      []clock // by the number that the runtime's callbacks give
	paused      bool    // or stopped

	used   [1 << 14]uint64 // recent operations that got their record, each at its id's remainder
	recent [16]traceTimes
	next   int // in recent
}

func (*trace) joinsRuntimeIDs() bool { return true }
func (*trace) mustTime(string) bool  { return true }
func (*trace) dropped() int64        { return 0 }

// Buffers come only once they are full, so silence means nothing unless tracing is paused.
func (d *trace) overdue(now int64) (anyWork, endedWork int64) {
	if d.paused {
		return now - maxSilence, now - maxSilence
	}
	return now - maxWait, now - maxWait
}

// The device's number would not do: some runtimes number each plugin's devices from 0.
func (d *trace) mayTime(deviceType string) bool { return deviceType == "" || d.types[deviceType] }

func (d *trace) consume(e *shim.Entry) {
	if uint32(e.Code) >= maxDevices {
		d.lost.Add(event.LostRecords, 1)
		return
	}
	deviceClock := pool.At(&d.clocks, int(e.Code))
	switch e.Kind {
	case shim.RecordTraceStart:
		d.paused = false
		if len(d.types) < maxDevices {
			d.types[source.Clean(string(e.Text), shim.MaxText)] = true
		}
	case shim.RecordTracePause:
		d.paused = e.Code != 0
	case shim.RecordTraceClock:
		record := shim.PayloadOf[shim.TraceClock](&e.Record)
		deviceClock.add(reading{record.Device, int64(record.Monotonic)})
		d.clockOffset = d.nanos(record.Ticks) - int64(record.Monotonic)
	case shim.RecordTraceKernel:
		d.takeTraced(event.Kernel, shim.PayloadOf[shim.TraceWork](&e.Record), deviceClock)
	case shim.RecordTraceData:
		record := shim.PayloadOf[shim.TraceWork](&e.Record)
		if kind, isWork := deviceWorkOf(record.Type); isWork {
			d.takeTraced(kind, record, deviceClock)
		}
	default:
	}
}

// takeTraced leaves the device to the operation: ROCm 5.4 says 0 for every buffer.
func (d *trace) takeTraced(kind event.Kind, record *shim.TraceWork, deviceClock *clock) {
	if record.Operation == unrecordedOperation || d.isRepeat(record.Operation) {
		return
	}
	i := d.issuerOf(record.Operation)
	if i == nil || i.waiter == nil && len(i.early) == maxEarly {
		d.lost.Add(LostDeviceRecords, 1)
		return
	}
	done := &d.read
	*done = work{gpu: event.NoDevice, region: record.Region}
	done.Class = event.Class{Kind: kind, Src: event.NoDevice, Dest: event.NoDevice}
	if kind == event.Kernel {
		done.Activity.Grid = record.Size
	} else {
		done.Bytes, done.HasBytes = record.Size, true
	}
	if deviceClock.isSet() && !hasNoTimes(record) && !endsBeforeItStarts(record) {
		start, end := deviceClock.monotonic(record.Start), deviceClock.monotonic(record.End)
		done.Start, done.End = start+d.clockOffset, max(start, end)+d.clockOffset
		done.timed = !endsAfterItsDelivery(end, deviceClock) && !d.repeatsEarlierTimes(kind, record)
	}
	d.attach(i, done)
}

// accept holds a record against the operation that it names. If only its times are wrong,
// no other will come, and the operation is left with the host's.
func (d *trace) accept(i *issuer, done *work) bool {
	switch {
	case i.due == 0 && !isOfAnotherKind(i, done): // it came twice
		return false
	case isOfAnotherKind(i, done) || isOfAnotherOperation(i, done):
		d.lost.Add(LostDeviceRecords, 1)
		return false
	}
	d.used[i.id%uint64(len(d.used))] = i.id
	if !done.timed || startsBeforeItsOperation(i, done) {
		d.lost.Add(LostDeviceRecords, 1)
		d.lost.Add(LostDeviceSpans, 1)
		d.pay(i, i.due)
		return false
	}
	switch i.kind {
	case event.ToDevice:
		done.Direction = event.HostToDevice
	case event.FromDevice:
		done.Direction = event.DeviceToHost
	case event.BetweenDevices:
		done.Direction = event.DeviceToDevice
	default:
	}
	return true
}
