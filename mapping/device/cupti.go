package device

// This file reads the records of libomptel-cupti.so.

import (
	"math"
	"strings"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/source"
	"github.com/omptel/omptel/shim"
)

const (
	maxKernelNames = 1 << 16
	// lateness is allowed past the time up to which the library says that it has sent everything.
	lateness = int64(2 * time.Second)
)

// cupti is the backEnd for NVIDIA's GPUs.
type cupti struct {
	*Decoder
	// heard is when the last record came, and deliveredUntil what the last report of progress said.
	heard, deliveredUntil int64
	clockOffset           int64
	lostRecords           int64
	kernelNames           map[uint64]string
}

func (*cupti) joinsRuntimeIDs() bool      { return false }
func (*cupti) mayTime(string) bool        { return true }
func (*cupti) accept(*issuer, *work) bool { return true }
func (d *cupti) dropped() int64           { return d.lostRecords }

// LLVM names an NVIDIA GPU by its architecture. CUPTI has no records for any other device.
func (*cupti) mustTime(deviceType string) bool { return strings.HasPrefix(deviceType, "sm_") }

func (d *cupti) overdue(now int64) (anyWork, endedWork int64) {
	if anyWork = now - maxWait; now-d.heard > maxSilence {
		anyWork = now
	}
	return anyWork, max(anyWork, d.deliveredUntil-lateness)
}

func (d *cupti) consume(e *shim.Entry) {
	if e.Kind == shim.RecordDeviceProgress {
		d.takeProgress(shim.PayloadOf[shim.DeviceProgress](&e.Record))
	}
	d.heard = e.Nanos
	done := &d.read
	*done = work{}
	switch e.Kind {
	case shim.RecordDeviceCall:
		call := shim.PayloadOf[shim.DeviceCall](&e.Record)
		d.takeCall(call.Operation, call.Correlation)
		return
	case shim.RecordDeviceKernel:
		d.readKernel(e, done)
	case shim.RecordDeviceCopy:
		d.readCopy(e, done)
	case shim.RecordDeviceMemset:
		d.readMemset(e, done)
	default:
		return
	}
	if done.End < done.Start {
		d.lost.Add(event.LostRecords, 1)
		return
	}
	d.takeWork(done)
}

func (d *cupti) takeProgress(progress *shim.DeviceProgress) {
	d.clockOffset = d.nanos(progress.Ticks) - int64(progress.Now)
	d.deliveredUntil = int64(progress.DeliveredUntil) + d.clockOffset
	d.lostRecords = max(d.lostRecords, int64(min(progress.Lost, math.MaxInt64)))
}

func (d *cupti) readWork(e *shim.Entry, record *shim.DeviceWork, kind event.Kind, done *work) {
	done.gpu, done.call = e.Code, record.Correlation
	done.Class = event.Class{Kind: kind, Src: event.NoDevice, Dest: event.NoDevice}
	done.Start, done.End = int64(record.Start)+d.clockOffset, int64(record.End)+d.clockOffset
	done.Activity.Stream, done.Activity.StreamIsKnown = record.Stream, true
}

func (d *cupti) readKernel(e *shim.Entry, done *work) {
	kernel := shim.PayloadOf[shim.DeviceKernel](&e.Record)
	d.readWork(e, &kernel.Work, event.Kernel, done)
	done.Activity.Grid, done.Activity.Block = kernel.Grid, uint32(kernel.Block)
	done.Activity.Registers, done.Activity.SharedMemory = uint32(kernel.Registers), kernel.SharedMemory
	if done.Name = d.kernelNames[kernel.Name]; done.Name == "" && len(e.Text) > 0 {
		done.Name = source.Clean(string(e.Text), shim.MaxText)
		if len(d.kernelNames) < maxKernelNames {
			d.kernelNames[kernel.Name] = done.Name
		}
	}
}

func (d *cupti) readCopy(e *shim.Entry, done *work) {
	record := shim.PayloadOf[shim.DeviceCopy](&e.Record)
	d.readWork(e, &record.Work, event.DeviceCopy, done)
	done.Bytes, done.HasBytes = record.Bytes, true
	done.Activity.Pinned = record.HostMemory == shim.HostMemoryPinned
	done.Activity.HostMemoryIsKnown = done.Activity.Pinned || record.HostMemory == shim.HostMemoryPageable
	switch record.Direction {
	case shim.CopyToDevice:
		done.Direction = event.HostToDevice
	case shim.CopyFromDevice:
		done.Direction = event.DeviceToHost
	case shim.CopyBetweenDevices:
		done.Direction = event.DeviceToDevice
	case shim.CopyWithinDevice:
		done.Direction = event.WithinDevice
	}
}

func (d *cupti) readMemset(e *shim.Entry, done *work) {
	record := shim.PayloadOf[shim.DeviceCopy](&e.Record)
	d.readWork(e, &record.Work, event.DeviceMemset, done)
	done.Bytes, done.HasBytes = record.Bytes, true
}
