package spans

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// The top two bits of what is hashed into a span id keep the makers of ids apart. The
// library computes the ids of steps and application spans too, in shim/application/context.c.
const (
	serialSpace      = 0 << 62
	stepSpace        = 1 << 62
	applicationSpace = 2 << 62
)

// mix is the finalizer of SplitMix64: one to one, so different inputs never share an id.
func mix(value uint64) uint64 {
	value = (value ^ value>>30) * 0xbf58476d1ce4e5b9
	value = (value ^ value>>27) * 0x94d049bb133111eb
	return value ^ value>>31
}

// ids makes the ids of one process. Those that other ranks must know depend on the run alone.
type ids struct {
	run     uint64
	process uint64
	serial  uint64
}

func newIDs(runID string, processSeed uint64) ids {
	sum := sha256.Sum256([]byte(runID))
	// With the top bits set, no input to mix is 0, and so no id is.
	return ids{run: binary.BigEndian.Uint64(sum[:]), process: processSeed | 3<<62}
}

func (i *ids) next() SpanID {
	i.serial++
	return SpanID(mix(i.process ^ (serialSpace | i.serial)))
}

func (i *ids) step(number uint64) SpanID { return SpanID(mix(i.process ^ (stepSpace | number))) }

func (i *ids) application(id uint64) SpanID { return SpanID(mix(i.process ^ (applicationSpace | id))) }

// message is both mpi.message.id and the id of the send's span.
func (i *ids) message(id uint64) uint64 { return max(mix(i.run^id), 1) }

// groupSeed is shared by the ranks of one home trace.
func (i *ids) groupSeed(group int) uint64 { return mix(i.run + uint64(group)) }

// windowSeed is groupSeed for windows, and contents the run's table of contents.
func (i *ids) windowSeed(group int) uint64 { return mix(i.groupSeed(group)) }
func (i *ids) contents() TraceID           { return nthTrace(mix(^i.run), 0) }

// partSeed is for the process's overflow traces. It is not made from the rank, because one
// rank may run several programs.
func (i *ids) partSeed() uint64 { return mix(i.run ^ i.process) }

// nthTrace gives the traces of one seed.
func nthTrace(seed, n uint64) (trace TraceID) {
	binary.BigEndian.PutUint64(trace[:8], mix(seed+2*n))
	binary.BigEndian.PutUint64(trace[8:], mix(seed+2*n+1))
	return trace
}

// NumberOf reads a span id as a big-endian number.
func NumberOf(span [8]byte) uint64 { return binary.BigEndian.Uint64(span[:]) }

// Halves splits a trace id into two big-endian numbers.
func (t TraceID) Halves() (high, low uint64) {
	return binary.BigEndian.Uint64(t[:8]), binary.BigEndian.Uint64(t[8:])
}

// String gives the id as 32 hex digits.
func (t TraceID) String() string { return hex.EncodeToString(t[:]) }
