package device

import "github.com/omptel/omptel/shim"

// A backEnd reads the records of one source of device times, and gives their work to the Decoder.
type backEnd interface {
	consume(e *shim.Entry)
	// joinsRuntimeIDs says whether its records also name operations by ids that the runtime gave.
	joinsRuntimeIDs() bool
	// mayTime says whether records may come from a device of this type, and mustTime whether it is a loss if none does.
	mayTime(deviceType string) bool
	mustTime(deviceType string) bool
	// accept holds some work against the operation that issued it, and may complete its description.
	accept(i *issuer, done *work) bool
	// overdue returns the times by which a region must have ended for its records not to come any more:
	// one for any region, and one for a region that waited for its work.
	overdue(now int64) (anyWork, endedWork int64)
	// dropped counts the records that the source itself has lost.
	dropped() int64
}

// backEndFor returns the back end that a record announces, or nil. A process has at most one.
func (d *Decoder) backEndFor(e *shim.Entry) backEnd {
	switch e.Kind {
	case shim.RecordDeviceProgress:
		return &cupti{Decoder: d, kernelNames: map[uint64]string{}}
	case shim.RecordTraceStart:
		return &trace{Decoder: d, types: map[string]bool{}}
	default:
		return nil
	}
}
