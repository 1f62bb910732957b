package offload

// The rules that follow a buffer from its alloc to its delete.

import (
	"slices"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

const (
	maxUnaddressed = 1024
	addressWait    = int64(time.Second) // how long a finished region is kept back for an address
)

// takeWhatOnlyTheEndKnows is for every runtime: an alloc's address is null at its begin, and
// NVHPC's transfer has none until the alloc inside it is done.
func (open *openOperation) takeWhatOnlyTheEndKnows(end *shim.Operation) {
	if open.kind == event.Alloc || open.DestAddress == 0 {
		open.DestAddress = end.DestAddress
	}
	if open.SrcAddress == 0 {
		open.SrcAddress = end.SrcAddress
	}
	if open.Bytes == 0 {
		open.Bytes = end.Bytes
	}
}

// allocateAtEnd enters the buffer, or if its address is still null keeps it for
// addressFromNextTransfer. A null address alone proves no failure.
func (m *Decoder) allocateAtEnd(r *region, op *event.Operation) {
	m.allocations.lastID++
	buffer := event.Buffer{
		ID: m.allocations.lastID, Address: op.DestAddress, Bytes: op.Bytes, Host: op.SrcAddress,
		Origin: op.Item, Device: op.Dest, Explicit: op.SrcAddress == 0, Global: op.Global, Runtime: op.Runtime,
	}
	if !buffer.Explicit {
		buffer.Remapped = m.allocations.wasFreed(&buffer)
		m.supersedeUnaddressed(&buffer)
	}
	join(op, &buffer)
	switch {
	case buffer.Address != 0:
		m.allocations.addressed = true
		m.enter(&buffer)
	case !op.Incomplete:
		if m.allocations.addressed && !r.legacy && op.Bytes > 0 {
			m.showMemory(new(buffer), false, true)
		}
		if len(m.unaddressed) == maxUnaddressed {
			m.forgetUnaddressed(0)
		}
		r.holds++
		m.unaddressed = append(m.unaddressed, unaddressed{buffer: buffer, region: r, index: len(r.Operations) - 1})
	}
}

// unaddressed is an alloc that has not shown its address, and where to write that in.
type unaddressed struct {
	buffer event.Buffer
	region *region // nil once the region could wait no longer
	index  int
	// doubtful says that a delete may have been this buffer's.
	doubtful bool
}

func (u *unaddressed) alloc() *event.Operation {
	if r := u.region; r != nil && u.index < len(r.Operations) && r.Operations[u.index].Allocation == u.buffer.ID {
		return &r.Operations[u.index]
	}
	return nil
}

// addressFromNextTransfer is for LLVM 18 and for legacy callbacks, whose allocs have no address
// even at their end: the next transfer of the same host range shows it.
func (m *Decoder) addressFromNextTransfer(device int32, address, host uint64) *event.Buffer {
	if address == 0 {
		return nil
	}
	at := m.findUnaddressed(device, host)
	if at < 0 {
		return nil
	}
	return m.giveAddress(at, device, address-(host-m.unaddressed[at].buffer.Host))
}

// addressFromDelete is for the same runtimes' buffers that no transfer has shown. A delete of an
// unknown address is that of the one such buffer of its region, or else of its device.
func (m *Decoder) addressFromDelete(r *region, device int32, address uint64) bool {
	var ofRegion, ofDevice, latestOfRegion, latestOfDevice int
	for at := range m.unaddressed {
		if waiting := &m.unaddressed[at]; waiting.region == r {
			ofRegion, latestOfRegion = ofRegion+1, at
		} else if waiting.buffer.Device == device {
			ofDevice, latestOfDevice = ofDevice+1, at
		}
	}
	switch {
	case address == 0 || device < 0:
	case ofRegion == 1 && !m.unaddressed[latestOfRegion].doubtful:
		return m.giveAddress(latestOfRegion, device, address) != nil
	case ofRegion > 0: // there is no telling which, but none must take a later transfer for its own
		for at := range m.unaddressed {
			m.unaddressed[at].doubtful = m.unaddressed[at].doubtful || m.unaddressed[at].region == r
		}
		m.forgetUnaddressed(latestOfRegion)
	case ofDevice == 1 && !m.unaddressed[latestOfDevice].doubtful:
		return m.giveAddress(latestOfDevice, device, address) != nil
	}
	return false
}

// allocsFollowTheirRegion is for AOMP, whose region on the default device names it only at its
// end. Until then, its allocs' swapped numbers cannot be told apart.
func (m *Decoder) allocsFollowTheirRegion(r *region) {
	for at := 0; r.legacy && r.Device != event.NoDevice && at < len(m.unaddressed); at++ {
		if waiting := &m.unaddressed[at]; waiting.region == r {
			waiting.buffer.Device = r.Device
			if alloc := waiting.alloc(); alloc != nil {
				alloc.Dest = r.Device
			}
		}
	}
}

// giveAddress enters a waiting buffer, and completes its alloc if that is still here.
func (m *Decoder) giveAddress(at int, device int32, address uint64) *event.Buffer {
	waiting := &m.unaddressed[at]
	buffer := waiting.buffer
	buffer.Device, buffer.Address = device, address
	if alloc := waiting.alloc(); alloc != nil {
		alloc.Dest, alloc.DestAddress, alloc.AddressInferred = device, buffer.Address, true
		waiting.region.operationsDevice = device
	}
	m.forgetUnaddressed(at)
	return m.enter(&buffer)
}

// findUnaddressed prefers the device's own. A legacy alloc on the default device may have
// been put down to another.
func (m *Decoder) findUnaddressed(device int32, host uint64) int {
	found := -1
	for at := len(m.unaddressed) - 1; at >= 0; at-- {
		waiting := &m.unaddressed[at]
		if waiting.buffer.Host == 0 || host-waiting.buffer.Host >= max(waiting.buffer.Bytes, 1) {
			continue
		}
		if waiting.buffer.Device == device {
			return at
		}
		if r := waiting.region; found < 0 && r != nil && r.owner != nil && r.legacy && r.Device == event.NoDevice {
			found = at
		}
	}
	return found
}

// supersedeUnaddressed gives up on an earlier alloc of a host range that is allocated again.
func (m *Decoder) supersedeUnaddressed(buffer *event.Buffer) {
	for at := range m.unaddressed {
		if earlier := &m.unaddressed[at].buffer; earlier.Host == buffer.Host && earlier.Device == buffer.Device {
			m.forgetUnaddressed(at)
			return
		}
	}
}

func (m *Decoder) forgetUnaddressed(at int) {
	r := m.unaddressed[at].region
	m.unaddressed = slices.Delete(m.unaddressed, at, at+1)
	if r != nil {
		m.unhold(r)
	}
}

func (m *Decoder) expireUnaddressed(now int64) {
	for at := range m.unaddressed {
		if r := m.unaddressed[at].region; r != nil && r.owner == nil && now-r.lastActive > addressWait {
			m.unaddressed[at].region = nil
			m.unhold(r)
		}
	}
}

// freeAtDeleteBegin is for LLVM, whose delete has no size, and for AOMP, whose delete may name
// the wrong device: the table of live buffers knows both.
func (m *Decoder) freeAtDeleteBegin(open *openOperation) {
	reported := open.region.deviceOr(open.SrcDevice)
	if !m.remove(reported, open.SrcAddress, &open.freed) &&
		!m.remove(open.region.Device, open.SrcAddress, &open.freed) &&
		(!open.legacy || !m.remove(open.DestDevice, open.SrcAddress, &open.freed)) &&
		(!m.addressFromDelete(open.region, reported, open.SrcAddress) || !m.remove(reported, open.SrcAddress, &open.freed)) {
		open.freed = event.Buffer{Device: reported}
	}
}

// bufferOfEnclosingDelete is for NVHPC, which copies a buffer back inside its delete.
func (t *thread) bufferOfEnclosingDelete(device int32, address uint64) *event.Buffer {
	for i := range t.operations {
		if open := &t.operations[i]; open.kind == event.Delete && open.freed.ID != 0 && contains(&open.freed, device, address) {
			return &open.freed
		}
	}
	return nil
}
