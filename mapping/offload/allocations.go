package offload

import (
	"github.com/google/btree"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/internal/pool"
)

const (
	maxAllocations = 4_000_000
	maxFreedRanges = 1 << 16
)

func contains(a *event.Buffer, device int32, address uint64) bool {
	return a.Device == device && address-a.Address < max(a.Bytes, 1)
}

type hostRange struct {
	address, bytes uint64
	device         int64
}

func hostRangeOf(a *event.Buffer) hostRange { return hostRange{a.Host, a.Bytes, int64(a.Device)} }

// allocations are the live buffers, in order, because a copy may start anywhere inside one.
type allocations struct {
	live   *btree.BTreeG[*event.Buffer]
	recent *event.Buffer
	probe  event.Buffer
	spare  pool.Of[event.Buffer]
	freed  map[hostRange]struct{}
	lastID uint64
}

func newAllocations() allocations {
	return allocations{
		live: btree.NewG(16, func(a, b *event.Buffer) bool {
			return a.Device < b.Device || (a.Device == b.Device && a.Address < b.Address)
		}),
		freed: map[hostRange]struct{}{},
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
	if t.live.Len() >= maxAllocations {
		m.lost.Add(event.LostAllocations, 1)
		return nil
	}
	entry := t.spare.Get()
	*entry = *buffer
	if old, replaced := t.live.ReplaceOrInsert(entry); replaced { // its delete was not reported
		m.devices.subtractBytes(old.Device, old.Bytes)
		t.spare.Put(old)
	}
	m.devices.addBytes(entry.Device, entry.Bytes)
	t.recent = entry
	return entry
}

// remove takes the buffer that starts at this address out of the table and into freed.
func (m *Decoder) remove(device int32, address uint64, freed *event.Buffer) bool {
	t := &m.allocations
	t.probe.Device, t.probe.Address = device, address
	entry, found := t.live.Delete(&t.probe)
	if !found {
		return false
	}
	*freed = *entry
	t.spare.Put(entry)
	t.recent = nil
	m.devices.subtractBytes(device, freed.Bytes)
	if !freed.Explicit && !freed.Remapped {
		if len(t.freed) == maxFreedRanges {
			clear(t.freed)
		}
		t.freed[hostRangeOf(freed)] = struct{}{}
	}
	return true
}

// Live yields the buffers that have not been freed.
func (m *Decoder) Live(yield func(*event.Buffer) bool) { m.allocations.live.Ascend(yield) }
