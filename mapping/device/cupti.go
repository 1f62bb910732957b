package device

// This file reads the records of libomptel-cupti.so.

import (
	"math"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/source"
	"github.com/omptel/omptel/shim"
)

const maxKernelNames = 1 << 16

func (d *Decoder) consumeCUPTI(e *shim.Entry) {
	if e.Kind == shim.RecordDeviceProgress {
		d.takeProgress(shim.PayloadOf[shim.DeviceProgress](&e.Record))
	}
	if !d.announced {
		return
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

func (d *Decoder) takeProgress(progress *shim.DeviceProgress) {
	d.announced = true
	d.clockOffset = d.nanos(progress.Ticks) - int64(progress.Now)
	d.deliveredUntil = int64(progress.DeliveredUntil) + d.clockOffset
	d.lostRecords = max(d.lostRecords, int64(min(progress.Lost, math.MaxInt64)))
}

func (d *Decoder) readWork(e *shim.Entry, record *shim.DeviceWork, kind event.Kind, done *work) {
	done.gpu, done.call = e.Code, record.Correlation
	done.Class = event.Class{Kind: kind, Src: event.NoDevice, Dest: event.NoDevice}
	done.Start, done.End = int64(record.Start)+d.clockOffset, int64(record.End)+d.clockOffset
	done.Activity.Stream, done.Activity.StreamIsKnown = record.Stream, true
}

func (d *Decoder) readKernel(e *shim.Entry, done *work) {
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

func (d *Decoder) readCopy(e *shim.Entry, done *work) {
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

func (d *Decoder) readMemset(e *shim.Entry, done *work) {
	record := shim.PayloadOf[shim.DeviceCopy](&e.Record)
	d.readWork(e, &record.Work, event.DeviceMemset, done)
	done.Bytes, done.HasBytes = record.Bytes, true
}
