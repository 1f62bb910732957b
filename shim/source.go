package shim

// The kinds of records that source/source_layout.h defines.
const (
	RecordModule Kind = RecordFirstSource + iota
	RecordLocation
	RecordKernelLocation
	RecordName
	RecordItems
	RecordMapperItems
	RecordPath
	RecordCutPath
)

// How many frames a call path may have, and how many all paths of a ring.
const (
	MaxPathDepth = 96
	MaxPathNodes = 1 << 15
)

// How many map items one record holds, and how many one region may have.
const (
	ItemsPerRecord = 2
	MaxItems       = 16384
)

// Module is the payload of RecordModule.
type Module struct {
	Start, End, Bias, Notes uint64
}

// HashNotes adds a note segment to what becomes a Module's Notes.
func HashNotes(hash uint64, segment []byte) uint64 {
	for _, b := range segment {
		hash = hash*31 + uint64(b)
	}
	return hash
}

// Label is the payload of RecordLocation, RecordKernelLocation and RecordName.
type Label struct {
	Address uint64
}

// What an Item has in place of its Bytes, if it is no plain range.
const (
	ItemStrided = 0
	ItemPointer = -1
)

// The parts of an Item's map type, which is in its Name from bit ItemTypeShift on.
const (
	ItemAlways = 1 << iota
	ItemDelete
	ItemImplicit
	ItemPrivate

	ItemTypeShift = 56
)

// Item is one of those in the payload of RecordItems and RecordMapperItems.
type Item struct {
	Address uint64
	Bytes   int64
	Name    uint64
}
