package offload

// This file gives copies the hashes that the library sent before and after them.

import (
	"encoding/binary"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

// hashedCopy is a copy whose host side was hashed before it began.
type hashedCopy struct {
	event.Content
	host, bytes uint64
	// kind and index say which of its region's operations it is, once that has ended.
	kind  event.Kind
	index int
}

// ConsumeContent takes the records of hashes.
func (m *Decoder) ConsumeContent(e *shim.Entry) {
	t, digest := m.thread(e.Ring), shim.PayloadOf[shim.Digest](&e.Record)
	r := t.innermostRegion()
	if e.Kind == shim.RecordAfterCopy {
		if t.arriving != nil {
			r = t.arriving
		}
		if hashed := r.hashedCopy(event.FromDevice, digest); hashed != nil && e.Code == shim.DigestHashed {
			readDigest(&hashed.Copied, e)
			r.Operations[hashed.index].Content = &hashed.Content
		}
		m.stopAwaitingContent(t)
		return
	}
	m.stopAwaitingContent(t)
	if t.nextCopy == nil {
		t.nextCopy = m.spareCopies.Get()
	}
	next := t.nextCopy
	next.host, next.bytes = digest.Host, digest.Bytes
	if e.Code == shim.DigestHashed {
		readDigest(&next.Replaced, e)
	} else if sent := r.hashedCopy(event.ToDevice, digest); sent != nil && e.Code == shim.DigestAsSent {
		next.Replaced.Set(&sent.Copied)
	} else {
		next.bytes = 0
	}
}

func readDigest(into *event.Digest, e *shim.Entry) {
	digest := shim.PayloadOf[shim.Digest](&e.Record)
	into.Hash, into.BlockBytes, into.Blocks = digest.Hash, digest.BlockBytes, into.Blocks[:0]
	for text := e.Text; len(text) >= 8 && len(into.Blocks) < event.MaxBlocks; text = text[8:] {
		into.Blocks = append(into.Blocks, binary.NativeEndian.Uint64(text))
	}
}

// hashedCopy finds a copy of this range. One from a device is found until its content is known.
func (r *region) hashedCopy(kind event.Kind, digest *shim.Digest) *hashedCopy {
	for i := 0; r != nil && i < len(r.hashed); i++ {
		c := r.hashed[i]
		if c.kind == kind && c.host == digest.Host && c.bytes == digest.Bytes && (kind == event.ToDevice || r.Operations[c.index].Content == nil) {
			return c
		}
	}
	return nil
}

// attachContent is for the region's last operation. A routine's copy from a device is kept back
// until its content follows.
func (m *Decoder) attachContent(t *thread, r *region, op *event.Operation) {
	c := t.nextCopy
	if op.Kind != event.ToDevice && op.Kind != event.FromDevice || c.host != op.HostSide() || c.bytes != op.Bytes ||
		c.bytes == 0 || op.Incomplete || len(r.Operations) > event.MaxOperations {
		return
	}
	t.nextCopy, c.kind, c.index, r.hashed = nil, op.Kind, len(r.Operations)-1, append(r.hashed, c)
	if op.Kind == event.ToDevice {
		c.Copied, c.Replaced = c.Replaced, c.Copied
		op.Content = &c.Content
	} else if r.Kind == event.NoRegion {
		r.holds++
		t.arriving = r
	}
}

func (m *Decoder) stopAwaitingContent(t *thread) {
	if r := t.arriving; r != nil {
		t.arriving = nil
		m.unhold(r)
	}
}

// dropContent keeps hashes from piling up in regions that wait for device times.
func (m *Decoder) dropContent(r *region) {
	for _, c := range r.hashed {
		r.Operations[c.index].Content = nil
		m.spareCopies.Put(c)
	}
	r.hashed = r.hashed[:0]
}
