package shim

// The kinds of records from OMPT's device tracing. device/devicetrace_records.h defines them.
const (
	RecordTraceStart = RecordFirstDeviceTime + 8 + iota
	RecordTracePause
	RecordTraceClock
	RecordTraceKernel
	RecordTraceData
)

// TraceClock is the payload of RecordTraceClock.
type TraceClock struct {
	Device, Monotonic, Ticks uint64
}

// TraceWork is the payload of RecordTraceKernel and RecordTraceData.
type TraceWork struct {
	Operation, Region, Start, End, Size uint64
	Type                                int32
}
