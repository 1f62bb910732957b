package exporter

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	memoryBytes = 8 << 20
	frugalBytes = 192 << 10
	slotBytes   = batchBytes + maxSpanBytes
	maxSlots    = 1024
)

// backlog is the queue of batches that wait for a collector that works, but more slowly than
// spans come. Past memoryBytes they wait, still encoded, in a scratch file without a name: going
// through the spool's JSON and back would cost more than sending them.
type backlog struct {
	batches []*batch
	// bytes counts all the batches, and memory the buffers of those in memory.
	bytes, memory int
	buffers       bufferPool
	// frugal takes to the file from frugalBytes on, where it can.
	frugal bool

	// The file is a ring of slots, since batches leave it in the order in which they came.
	file                 *os.File
	slots, stored, taken int64
}

// push adds a batch at the back, or returns false if there is no space.
func (q *backlog) push(b *batch, mayUseFile bool) bool {
	needed := q.memory + cap(b.encoded)
	stored := mayUseFile && (needed > memoryBytes || q.frugal && needed > frugalBytes) && q.store(b)
	if !stored && needed > memoryBytes {
		return false
	}
	q.insert(len(q.batches), b)
	return true
}

// insert adds a batch even if that passes the limit.
func (q *backlog) insert(at int, b *batch) {
	q.batches = slices.Insert(q.batches, at, b)
	q.bytes += b.size
	q.memory += cap(b.encoded)
}

// pop takes the oldest batch. If it cannot be read back, it is returned with the error.
func (q *backlog) pop() (*batch, error) {
	b := q.batches[0]
	q.batches[0], q.batches = nil, q.batches[1:]
	q.bytes -= b.size
	q.memory -= cap(b.encoded)
	if b.encoded != nil {
		return b, nil
	}
	b.encoded = slices.Grow(q.buffers.get(b.size), b.size)[:b.size]
	_, err := q.file.ReadAt(b.encoded, b.offset)
	// Where the slot's space cannot be freed now, it is when the backlog's file is empty.
	_ = unix.Fallocate(int(q.file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, b.offset, slotBytes)
	if q.taken++; q.taken == q.stored {
		_ = q.file.Close() // nothing in it is needed
		q.file, q.stored, q.taken = nil, 0, 0
	}
	return b, err
}

func (q *backlog) store(b *batch) bool {
	if q.stored-q.taken == q.slots {
		return false
	}
	var err error
	if q.file == nil {
		if q.file, err = os.CreateTemp("", "omptel-backlog-"); err != nil {
			return false
		}
		_ = os.Remove(q.file.Name()) // at worst it is left among the temporary files
	}
	b.offset = q.stored % q.slots * slotBytes
	if _, err = q.file.WriteAt(b.encoded, b.offset); err == nil {
		q.stored++
		q.buffers.put(b.encoded)
		b.encoded = nil
	}
	return err == nil
}
