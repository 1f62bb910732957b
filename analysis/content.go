package analysis

import (
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

// This file finds, by their hashes, the copies that changed nothing or little where they arrived.
// For a fetch from a device that is exact, since the host's bytes are hashed before it too. A send
// is compared with the last copy of its range, which is what the device holds unless a kernel has
// written there. content_advice.go and stays.go word the findings.

// maxMirrors is how many ranges are followed. Past it, all are forgotten.
const maxMirrors = 1 << 13

// mirrorKey is a host range on one device.
type mirrorKey struct {
	host, bytes uint64
	device      int32
}

// mirror is the last copy of a range, in either direction.
type mirror struct {
	mirrorKey
	digest event.Digest
	by     *event.Item
	origin *event.Item // allocated the buffer
	buffer uint64
	time   int64
	known  bool
	// sent says that it went to the device, and news that it brought the host something new.
	sent, news bool
	// Once its buffer is freed: whether a kernel had run since, and the buffers of its range since.
	exposed bool
	buffers int64
}

// copies is those of one item in one direction.
type copies struct {
	how           event.Kind
	all, needless Cost
	// returned and repeated count the needless ones that were round trips, or else duplicates.
	returned, repeated int64
	// first counts those that had nothing to be compared with, and unknown those that could not be.
	first, unknown int64
	changes        *changes
	extent
}

type contentLine struct {
	item, origin   *event.Item
	sends, fetches copies

	// remapped counts the sends that follow a copy in an earlier buffer.
	remapped int64
	// reliesOn has the items whose sends these were compared with. exposedBy has those whose copy
	// was the last in an earlier buffer, with a kernel after it.
	reliesOn, exposedBy []*event.Item
	// unproven says that any other kernel ran between two copies that were compared, and written
	// that a fetch showed a kernel to write what this item sent.
	unproven, written, lent bool
	// elsewhere says that it copied on another device than 0.
	elsewhere bool

	// The rest is of the buffers that the item allocates: their allocs and deletes, the fetches
	// that end their lives, and who fills them anew.
	buffers, lastFetches Cost
	refiller             *event.Item
	manyRefillers        bool
	// newsFetcher's map clause brought the host news from them, and changed says that any copy did.
	newsFetcher *event.Item
	changed     bool
	// exposed says that one was freed with a kernel run since its last copy, and scratched the
	// same of a later buffer of its range that had no copy at all.
	exposed, scratched bool
	// updated says that another line sent to them, and so read the host's bytes in mid-life.
	updated bool
	// successions counts those whose range had an earlier buffer. The last of these was after's.
	successions int64
	after       *event.Item
}

type content struct {
	on      bool
	blind   *blindSpots
	origins *origins
	kernels kernelTimes
	history history
	lines   []*contentLine // by item

	live   ranges[*mirror]
	freed  map[mirrorKey]*mirror
	spare  pool.Of[mirror]
	forgot bool

	hashed, unhashed int64
}

func (d *content) line(item *event.Item) *contentLine {
	line := pool.At(&d.lines, item.Index)
	if *line == nil {
		*line = &contentLine{item: item}
	}
	return *line
}

func (d *content) observe(r *event.Region, operations []event.Operation) {
	for i := 0; d.on && i < len(operations); i++ {
		op := &operations[i]
		if op.Kind == event.Submit {
			d.kernels.note(r.Device, op)
		}
		if op.Item == nil || op.Runtime {
			continue
		}
		if isDescriptor(op) {
			d.count(op)
			continue
		}
		switch device, side := sideOf(op); op.Kind {
		case event.Alloc, event.Delete:
			d.allocatedOrFreed(op, device, side)
		case event.ToDevice, event.FromDevice:
			d.copied(r.Kind, op, device, side)
		case event.BetweenDevices, event.Memset:
			d.replace(side, false)
		default:
		}
	}
}

func (d *content) allocatedOrFreed(op *event.Operation, device int32, side deviceRange) {
	if op.Origin == nil {
		return
	}
	origin := d.line(op.Origin)
	origin.buffers.Time += op.End - op.Start
	if op.Kind == event.Alloc {
		origin.buffers.Count += op.Times()
		if m := d.freed[mirrorKey{op.Host, op.Bytes, device}]; m != nil {
			m.buffers += op.Times()
		}
		return
	}
	if m := d.freed[mirrorKey{op.Host, op.Bytes, device}]; m != nil && m.origin != nil && d.kernels.ranSince(device, m.time) {
		d.line(m.origin).scratched = true
	}
	for _, p := range d.live.take(side) {
		p.value.exposed = d.kernels.ranSince(device, p.value.time)
		origin.exposed = origin.exposed || p.value.exposed
		d.retire(p.value)
	}
}

func (d *content) retire(m *mirror) {
	if old := d.freed[m.mirrorKey]; old != nil {
		d.spare.Put(old)
	}
	d.freed[m.mirrorKey] = m
}

// replace removes what is known of a range. With keepEqual it returns the mirror of just that range.
func (d *content) replace(side deviceRange, keepEqual bool) (equal *mirror) {
	for _, p := range d.live.take(side) {
		if keepEqual && p.deviceRange == side {
			equal = p.value
		} else {
			p.value.known = false
			d.retire(p.value)
		}
	}
	return equal
}

// count adds a copy to the totals.
func (d *content) count(op *event.Operation) (duplicate, roundTrip bool) {
	if op.Content != nil {
		d.hashed++
		return d.history.note(op)
	}
	if op.Bytes > 0 && (op.Kind == event.ToDevice || op.Kind == event.FromDevice) {
		d.unhashed += op.Times()
	}
	return false, false
}

func (d *content) copied(how event.Kind, op *event.Operation, device int32, side deviceRange) {
	duplicate, roundTrip := d.count(op)
	line, sends := d.line(op.Item), op.Kind == event.ToDevice
	c := &line.fetches
	if sends {
		c = &line.sends
	}
	line.origin, c.how, line.elsewhere = op.Origin, how, line.elsewhere || device > 0
	c.all.add(costOf(op), 1)
	if !side.isValid() || op.Bytes <= scalarBytes {
		c.unknown += op.Times()
		if sends && side.isValid() {
			d.replace(side, false)
		}
		if !sends {
			d.noteFetch(how, op, true)
		}
		return
	}

	key := mirrorKey{op.HostSide(), op.Bytes, device}
	c.add(mappedRange{device, key.host, key.host + key.bytes})
	last, remapped := d.replace(side, true), false
	if last == nil {
		last, remapped = d.freed[key], true
		delete(d.freed, key)
	}
	if last != nil && last.buffer != side.buffer && how != event.TargetUpdate && op.Origin != nil {
		origin := d.line(op.Origin)
		origin.successions, origin.after = origin.successions+op.Times(), last.origin
	}
	if last != nil && (last.time > op.Start || last.time < d.blind.pausedUntil) {
		last.known = false
	}
	news := false
	if sends {
		d.sent(line, op, last, remapped)
	} else {
		news = d.fetched(line, op, last, remapped, duplicate, roundTrip)
		d.noteFetch(how, op, news)
	}
	d.remember(last, op, key, side, news)
}

// remember reuses the last mirror, if there is one.
func (d *content) remember(m *mirror, op *event.Operation, key mirrorKey, side deviceRange, news bool) {
	if m == nil {
		if d.live.len()+len(d.freed) >= maxMirrors {
			d.forget()
		}
		m = d.spare.Get()
	}
	*m = mirror{
		mirrorKey: key, digest: m.digest, by: op.Item, origin: op.Origin, buffer: side.buffer, time: op.Start,
		known: op.Content != nil, sent: op.Kind == event.ToDevice, news: news,
	}
	if m.known {
		m.digest.Set(&op.Content.Copied)
	}
	d.live.put(side, m)
}

func (d *content) forget() {
	d.live.each(d.spare.Put)
	for _, m := range d.freed {
		d.spare.Put(m)
	}
	d.live.clear()
	clear(d.freed)
	d.forgot = true
}

func (d *content) sent(line *contentLine, op *event.Operation, last *mirror, remapped bool) {
	c := &line.sends
	line.lent = line.lent || d.blind.isLent(op)
	if op.Origin != nil && op.Origin != op.Item {
		d.line(op.Origin).updated = true
	}
	switch {
	case op.Content == nil || last == nil && d.forgot || last != nil && !last.known:
		c.unknown += op.Times()
		return
	case last == nil || remapped && c.how == event.TargetUpdate: // a new buffer needs it
		c.first++
		return
	case remapped:
		line.remapped, line.unproven = line.remapped+1, line.unproven || last.buffers > 1
		if last.exposed && !slices.Contains(line.exposedBy, last.by) {
			line.exposedBy = append(line.exposedBy, last.by)
		}
		if op.Origin != nil {
			origin := d.line(op.Origin)
			origin.refiller, origin.manyRefillers = op.Item, origin.manyRefillers || origin.refiller != nil && origin.refiller != op.Item
		}
	default:
		line.unproven = line.unproven || d.kernels.ranSince(op.Dest, last.time)
	}
	if last.sent && !slices.Contains(line.reliesOn, last.by) {
		line.reliesOn = append(line.reliesOn, last.by)
	}
	c.compare(op, &last.digest, false, !last.news, last.news)
}

// fetched says whether the copy may have changed the host's bytes.
func (d *content) fetched(line *contentLine, op *event.Operation, last *mirror, remapped, duplicate, roundTrip bool) bool {
	if op.Content == nil {
		line.fetches.unknown += op.Times()
		return true
	}
	if last != nil && last.known && last.sent && !remapped && last.digest.Hash != op.Content.Copied.Hash {
		d.line(last.by).written = true
	}
	return line.fetches.compare(op, &op.Content.Replaced, last == nil && !d.forgot, duplicate, roundTrip)
}

// noteFetch tells the line that allocated the buffer.
func (d *content) noteFetch(how event.Kind, op *event.Operation, news bool) {
	if op.Origin == nil {
		return
	}
	origin := d.line(op.Origin)
	if origin.changed = origin.changed || news; isMapping(how) {
		origin.lastFetches.add(costOf(op), 1)
		if news {
			origin.newsFetcher = op.Item
		}
	}
}

// compare says whether a copy differs from what it replaced.
func (c *copies) compare(op *event.Operation, replaced *event.Digest, first, duplicate, roundTrip bool) bool {
	if c.changes == nil {
		c.changes = &changes{}
	}
	c.changes.add(op, replaced, first)
	if op.Content.Copied.Hash != replaced.Hash {
		return true
	}
	c.needless.add(costOf(op), 1)
	if roundTrip {
		c.returned++
	} else if duplicate {
		c.repeated++
	}
	return false
}

// isMapping says whether the copies of a region of this kind come from map clauses.
func isMapping(how event.Kind) bool { return how != event.TargetUpdate && how != event.NoRegion }
