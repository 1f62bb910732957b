package shim

// This file mirrors memory/layout.h, and layout_test.go has the C compiler confirm every size,
// offset and value. cgo -godefs would lose the typed constants and the atomic fields.

import (
	"sync/atomic"
	"unsafe"
)

// The geometry of the shared memory.
const (
	LayoutVersion = 3
	MaxRings      = 256 + 1
	RingRecords   = 1 << 16
	HeaderBytes   = 1 << 17
	PayloadBytes  = 48
	PayloadWords  = PayloadBytes / 8
	MaxText       = 4608
	RingBytes     = RingRecords * int(unsafe.Sizeof(Record{}))
)

// The limits of a loop, and how its records' patterns are packed.
const (
	MaxPass     = 8192
	MaxCounters = 3
	StrideBits  = 20
)

// The descriptors that the sidecar starts with.
const (
	FDMemory = 3
	FDStderr = 4
	FDPlan   = 5
)

// Kind says what a record reports, and so what its code, payload and text hold.
type Kind uint8

// The kinds of records.
const (
	RecordText Kind = iota + 1
	RecordThreadBegin
	RecordThreadEnd
	RecordNotice
	RecordRuntimeBegin
	RecordRuntimeEnd
	RecordDeviceInit
	RecordDeviceLoad
	RecordDeviceFini
	RecordPause
	RecordFlush
	RecordTask
	RecordRegion
	RecordData
	RecordSubmit
	RecordStep
	RecordSpan
	RecordParent
	RecordShare
	RecordAttribute
	RecordPausedSite
	RecordLoop
	RecordTimes

	RecordFirstHost       Kind = 28
	RecordFirstSource     Kind = 32
	RecordFirstContent    Kind = 44
	RecordFirstMPI        Kind = 48
	RecordFirstDeviceTime Kind = 80
	RecordKinds           Kind = 96
)

// Flags qualify a record.
type Flags uint8

// The flags of records.
const (
	FlagBegin Flags = 1 << iota
	FlagEnd
	FlagLegacy
	FlagNoRegion
	FlagHome
	FlagQuiet
	FlagTallied
	FlagRuntime
)

// The code of a RecordRuntimeBegin: which target callbacks the runtime accepted.
const (
	CallbacksNone = iota
	CallbacksLegacy
	CallbacksEMI
)

// The code of a RecordAttribute.
const (
	AttributeInt = iota
	AttributeDouble
	AttributeString
)

// Record is one slot of a ring.
type Record struct {
	Time    uint64
	Seal    uint16
	Kind    Kind
	Flags   Flags
	Code    int32
	Payload [PayloadBytes]byte
}

// PayloadOf views a record's payload as the struct that its kind implies. T must fit in
// PayloadBytes and hold no pointer.
func PayloadOf[T any](record *Record) *T { return (*T)(unsafe.Pointer(&record.Payload)) }

// Seal is what the record at this position of a ring must carry.
func Seal(position uint64) uint16 { return uint16(position+position/RingRecords) ^ 0xa5c3 }

// Region is the payload of RecordRegion and RecordTask.
type Region struct {
	ID, Slot, Task, Code, Location uint64
	Device                         int32
	Path                           uint32
}

// Operation is the payload of RecordData, RecordSubmit and RecordDeviceLoad.
type Operation struct {
	ID, Region, SrcAddress, DestAddress, Bytes uint64
	SrcDevice, DestDevice                      int32
}

// Scope is the payload of RecordStep, RecordSpan, RecordParent and RecordShare.
type Scope struct {
	ID, Enclosing, Step, TraceHigh, TraceLow, Span uint64
}

// Attribute is the payload of RecordAttribute.
type Attribute struct {
	Scope, Bits, KeyLength uint64
}

// Ring holds the positions of one ring's writer and reader.
type Ring struct {
	Head atomic.Uint64
	_    [120]byte
	Tail atomic.Uint64
	_    [120]byte
}

// Where the header counts what could not be recorded.
const (
	TallyRegions = 32
	TallySubmit  = 48
	TallyLoad    = 49
	TallyOther   = 50
	Tallies      = 51

	TallyCountFactor = 0x2545f491
	TallyBytesFactor = 0x3c6ef373
)

// Tally counts one kind of operation that could not be recorded.
type Tally struct {
	Count, Bytes, Check uint64
}

// Values that scribbling is unlikely to leave in the header.
const (
	ExitMark  = 0x65786974
	PulseDone = 0x7ff1a15d
)

// Header is the start of the shared memory.
type Header struct {
	Version        uint32
	RingCount      uint32
	PID            int32
	UsesTSC        uint32
	StartTime      uint64
	StartMonotonic uint64
	Exit           atomic.Uint64
	RingsUsed      atomic.Uint32
	Wake           atomic.Uint32
	Pulse          atomic.Uint32
	MpiState       atomic.Uint32
	ParentsRunID   [40]byte
	ForkedFrom     int64
	Tallies        [Tallies]Tally
	_              [80]byte
	Rings          [MaxRings]Ring
}

// Plan is the sidecar's answer to the library at start.
type Plan struct {
	Version                    uint32
	Flags                      uint32
	ExitTimeoutMS              uint64
	SpanSeed, TraceSeed        uint64
	TraceHigh, TraceLow        uint64
	SampleBelow                uint64
	HomeSpans, HomeBytes       uint32
	OutsideSpans, OutsideBytes uint32
	RunID                      [40]byte
}

// The flags of a Plan.
const (
	PlanTrace = 1 << iota
	PlanCompilerSource
	PlanDeviceTime
	PlanOneHome
	PlanSampled
	PlanParentBased
	PlanPaused
	PlanHost
	PlanContent
	PlanStepLine
	PlanCallers
)
