package shim

// The kinds of records that content/content_layout.h defines.
const (
	RecordBeforeCopy Kind = RecordFirstContent + iota
	RecordAfterCopy
	RecordLent
)

// The codes of RecordBeforeCopy and RecordAfterCopy.
const (
	DigestHashed = iota
	DigestAsSent
	DigestUnreadable
)

// MaxBlocks is the most blocks in which one copy is hashed.
const MaxBlocks = 256

// Digest is the payload of those records.
type Digest struct {
	Host, Bytes, BlockBytes, Hash uint64
}
