package offload

import (
	"slices"

	"github.com/google/btree"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

const (
	maxAllocations = 4_000_000
	maxFreedRanges = 1 << 16
	youngBuffers   = 8
)

func contains(a *event.Buffer, device int32, address uint64) bool {
	return a.Device == device && address-a.Address < max(a.Bytes, 1)
}

// neighbours are the host ranges of one size that begin at 64 successive words. A program that maps an
// array in tiny pieces so needs few entries in a table of them.
type neighbours struct {
	first, bytes uint64
	device       int64
}

// neighboursOf also gives the bit that stands for the buffer's own range among them.
func neighboursOf(a *event.Buffer) (key neighbours, bit uint64) {
	word := a.Host / 8 % 64
	return neighbours{a.Host - 8*word, a.Bytes, int64(a.Device)}, 1 << word
}

// allocations are the live buffers, in order, because a copy may start anywhere inside one.
type allocations struct {
	// Most buffers are freed soon, so the latest are kept apart from the tree, oldest first.
	young  []*event.Buffer
	live   *btree.BTreeG[*event.Buffer]
	recent *event.Buffer
	probe  event.Buffer
	spare  pool.Of[event.Buffer]
	freed  map[neighbours]uint64
	lastID uint64
	// addressed says that the runtime gives the addresses of its allocs, so that a null one is a failure.
	addressed bool
}

func newAllocations() allocations {
	return allocations{
		live: btree.NewG(16, func(a, b *event.Buffer) bool {
			return a.Device < b.Device || (a.Device == b.Device && a.Address < b.Address)
		}),
		freed: map[neighbours]uint64{},
	}
}

// containing returns nil, or a buffer that is valid until the table next changes.
func (t *allocations) containing(device int32, address uint64) *event.Buffer {
	if device < 0 || address == 0 {
		return nil
	}
	if t.recent != nil && contains(t.recent, device, address) {
		return t.recent
	}
	for _, buffer := range slices.Backward(t.young) {
		if contains(buffer, device, address) {
			return buffer
		}
	}
	var found *event.Buffer
	t.probe.Device, t.probe.Address = device, address
	t.live.DescendLessOrEqual(&t.probe, func(below *event.Buffer) bool {
		if contains(below, device, address) {
			found, t.recent = below, below
		}
		return false
	})
	return found
}

// enter adds a buffer to the table, and returns the table's copy of it.
func (m *Decoder) enter(buffer *event.Buffer) *event.Buffer {
	t := &m.allocations
	if old := t.take(buffer.Device, buffer.Address); old != nil { // its delete was not reported
		m.devices.subtractBytes(old.Device, old.Bytes)
		m.showMemory(old, true, false)
		t.spare.Put(old)
	}
	if t.live.Len()+len(t.young) >= maxAllocations {
		m.lost.Add(event.LostAllocations, 1)
		return nil
	}
	if len(t.young) == youngBuffers {
		t.live.ReplaceOrInsert(t.young[0])
		t.young = slices.Delete(t.young, 0, 1)
	}
	entry := t.spare.Get()
	*entry = *buffer
	m.devices.addBytes(buffer.Device, buffer.Bytes)
	m.showMemory(entry, false, false)
	t.young, t.recent = append(t.young, entry), entry
	return entry
}

func (m *Decoder) showMemory(buffer *event.Buffer, freed, failed bool) {
	m.memory.Buffer, m.memory.Freed, m.memory.Failed = buffer, freed, failed
	m.handler.Memory(&m.memory)
}

// take removes the buffer that starts at this address, if there is one.
func (t *allocations) take(device int32, address uint64) (entry *event.Buffer) {
	t.recent = nil
	for at, buffer := range t.young {
		if buffer.Address == address && buffer.Device == device {
			t.young = t.young[:at+copy(t.young[at:], t.young[at+1:])]
			return buffer
		}
	}
	if t.probe.Device, t.probe.Address = device, address; t.live.Len() > 0 && t.live.Has(&t.probe) {
		entry, _ = t.live.Delete(&t.probe) // which reshapes the tree even if it finds nothing
	}
	return entry
}

// wasFreed says whether the buffer's host range was mapped and freed before.
func (t *allocations) wasFreed(buffer *event.Buffer) bool {
	key, bit := neighboursOf(buffer)
	return t.freed[key]&bit != 0
}

// remove takes the buffer that starts at this address out of the table and into freed.
func (m *Decoder) remove(device int32, address uint64, freed *event.Buffer) bool {
	t := &m.allocations
	entry := t.take(device, address)
	if entry == nil {
		return false
	}
	*freed = *entry
	t.spare.Put(entry)
	m.devices.subtractBytes(device, freed.Bytes)
	m.showMemory(freed, true, false)
	if !freed.Explicit && !freed.Remapped {
		if len(t.freed) == maxFreedRanges {
			clear(t.freed)
		}
		key, bit := neighboursOf(freed)
		t.freed[key] |= bit
	}
	return true
}

// Live yields the buffers that have not been freed.
func (m *Decoder) Live(yield func(*event.Buffer) bool) {
	t := &m.allocations
	for _, buffer := range t.young {
		t.live.ReplaceOrInsert(buffer)
	}
	t.young = t.young[:0]
	t.live.Ascend(yield)
}
