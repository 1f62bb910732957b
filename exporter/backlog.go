package exporter

import "slices"

// memoryBytes holds a process's first 10,000 spans, which come at once, with room to spare.
const memoryBytes = 8 << 20

// backlog is the batches that wait in memory for the collector, oldest first. What does not fit
// goes to the spool.
type backlog struct {
	batches []*batch
	// bytes counts the batches' spans, and memory their buffers.
	bytes, memory int
}

// push adds a batch at the back, or returns false if there is no space.
func (q *backlog) push(b *batch) bool {
	if q.memory+cap(b.encoded) > memoryBytes {
		return false
	}
	q.insert(len(q.batches), b)
	return true
}

// putBack returns a batch to the front, even if that passes the limit.
func (q *backlog) putBack(b *batch) { q.insert(0, b) }

func (q *backlog) insert(at int, b *batch) {
	q.batches = slices.Insert(q.batches, at, b)
	q.bytes += len(b.encoded)
	q.memory += cap(b.encoded)
}

// pop takes the oldest batch.
func (q *backlog) pop() *batch {
	b := q.batches[0]
	q.batches[0], q.batches = nil, q.batches[1:]
	q.bytes -= len(b.encoded)
	q.memory -= cap(b.encoded)
	return b
}
