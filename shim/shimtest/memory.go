// Package shimtest stands in for libomptel.so in tests and benchmarks.
//
// It is not a public API: it may change in any release.
package shimtest

import (
	"math"
	"unsafe"

	"github.com/omptel/omptel/shim"
)

// Memory is shared memory as the library lays it out.
type Memory struct {
	Bytes   []byte
	Header  *shim.Header
	Records []shim.Record
	heads   []uint64
	loops   []loop
}

// NewMemory makes the header and so many rings.
func NewMemory(rings int) *Memory {
	bytes := make([]byte, shim.HeaderBytes+rings*shim.RingBytes)
	header := (*shim.Header)(unsafe.Pointer(&bytes[0]))
	records := unsafe.Slice((*shim.Record)(unsafe.Pointer(&bytes[shim.HeaderBytes])), rings*shim.RingRecords)
	m := &Memory{Bytes: bytes, Header: header, Records: records, heads: make([]uint64, rings), loops: make([]loop, rings)}
	m.Reset()
	return m
}

// Reset starts the header and the rings afresh, for a new reader.
func (m *Memory) Reset() {
	clear(m.Bytes[:shim.HeaderBytes])
	clear(m.heads)
	clear(m.loops)
	m.Header.Version, m.Header.RingCount, m.Header.PID = shim.LayoutVersion, uint32(len(m.heads)), 1
	m.Header.StartTime = uint64(shim.Monotonic())
	m.Header.StartMonotonic = m.Header.StartTime
	m.Header.RingsUsed.Store(uint32(len(m.heads)))
}

// Put publishes a record and its text. A record without a time gets the present.
func (m *Memory) Put(ring int, record shim.Record, text string) {
	if record.Time == 0 {
		record.Time = uint64(shim.Monotonic())
	}
	for len(text) > 0 {
		piece := shim.Record{Kind: shim.RecordText}
		piece.Code = int32(copy(piece.Payload[:], text))
		text = text[piece.Code:]
		m.add(ring, piece)
	}
	m.add(ring, record)
	m.Header.Rings[ring].Head.Store(m.heads[ring])
}

// Unread counts the records that the reader has yet to take from a ring.
func (m *Memory) Unread(ring int) uint64 { return m.heads[ring] - m.Header.Rings[ring].Tail.Load() }

func (m *Memory) record(ring int, position uint64) *shim.Record {
	return &m.Records[ring*shim.RingRecords+int(position%shim.RingRecords)]
}

func (m *Memory) append(ring int, record shim.Record) *shim.Record {
	slot := m.record(ring, m.heads[ring])
	*slot = record
	slot.Seal = shim.Seal(m.heads[ring])
	m.heads[ring]++
	return slot
}

// Record makes a record with a payload.
func Record[T any](kind shim.Kind, flags shim.Flags, code int32, payload T) shim.Record {
	record := shim.Record{Kind: kind, Flags: flags, Code: code}
	*shim.PayloadOf[T](&record) = payload
	return record
}

// Drain hands over all the records that have been written.
func Drain(reader *shim.Reader, consume func(*shim.Entry)) {
	reader.Look()
	reader.DrainBefore(math.MaxUint64, consume)
}
