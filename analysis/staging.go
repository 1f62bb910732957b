package analysis

import (
	"fmt"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/text/units"
)

// This file finds copies that stage MPI messages in the host's memory, but are much larger than
// those messages. It needs no content: the ranges of both are known.

const (
	// maxStaged is how many ranges are followed in each direction. Past it, all are forgotten.
	maxStaged = 1 << 12
	// Staging copies are oversized if messages fill at most this share of them.
	stagedShare = 2.0 / 3
)

// staged sums up one line's copies that had a part in a message.
type staged struct {
	copies Cost
	// inMessages is how many of their bytes were in a message.
	inMessages int64
	update     bool
}

type stagingLine struct {
	item, origin   *event.Item
	fetches, sends staged
	// returnedBy copied bytes back to the device that this line had fetched, and no message had taken.
	returnedBy *event.Item
}

// fetch is a copy to the host, of which a range is in no message so far.
type fetch struct {
	Cost
	item    *event.Item
	counted bool
}

type staging struct {
	lines   []stagingLine // by item
	unsent  ranges[fetch]
	arrived ranges[struct{}] // what messages brought, and no copy has taken to a device
	// copies says that the program offloads. A program that does only that, or only MPI, is spared the work.
	copies, communicates bool
	// These count the bytes of messages whose place is not known, such as those with a strided datatype.
	unplacedSent, unplacedReceived int64
}

// onHost is a range of the host's memory.
func onHost(start, bytes uint64) deviceRange { return deviceRange{start: start, end: start + bytes} }

// Call implements event.Handler.
func (a *Analysis) Call(c *event.Call) {
	d := a.staging
	d.communicates = true
	if !d.copies {
		return
	}
	if c.Sent && d.place(&c.Message, c, &d.unplacedSent) {
		d.sent(onHost(c.Message.Address, uint64(c.Message.Bytes)))
	}
	for i := range c.Received {
		if m := &c.Received[i]; d.place(m, c, &d.unplacedReceived) {
			d.received(onHost(m.Address, uint64(m.Bytes)))
		}
	}
}

// place says whether the message has a known range, and otherwise counts it.
func (d *staging) place(m *event.Message, c *event.Call, unplaced *int64) bool {
	if m.Bytes > 0 && m.Address == 0 {
		*unplaced += c.Times() * m.Bytes
	}
	return m.Bytes > 0 && onHost(m.Address, uint64(m.Bytes)).isValid()
}

func (d *staging) sent(message deviceRange) {
	for _, p := range d.unsent.take(message) {
		s := &d.lines[p.value.item.Index].fetches
		if !p.value.counted {
			s.copies.add(p.value.Cost, 1)
		}
		p.value.counted = true
		s.inMessages += p.value.Count * d.unsent.putRest(p, message)
	}
}

func (d *staging) received(message deviceRange) {
	if d.arrived.len() >= maxStaged {
		d.arrived.clear()
	}
	for _, p := range d.arrived.take(message) {
		d.arrived.putRest(p, message)
	}
	d.arrived.put(message, struct{}{})
}

func (d *staging) observe(r *event.Region, operations []event.Operation) {
	d.copies = true
	for i := 0; d.communicates && i < len(operations); i++ {
		op := &operations[i]
		side := onHost(op.HostSide(), op.Bytes)
		if op.Kind != event.ToDevice && op.Kind != event.FromDevice || op.Item == nil || op.Runtime || op.Bytes < arrayBytes || !side.isValid() {
			continue
		}
		line := pool.At(&d.lines, op.Item.Index)
		line.item, line.origin = op.Item, op.Origin
		var arrived int64
		for _, p := range d.arrived.take(side) { // a fetch writes over them
			arrived += d.arrived.putRest(p, side)
		}
		if op.Kind == event.FromDevice {
			line.fetches.update = r.Kind == event.TargetUpdate
			d.fetched(side, op)
			continue
		}
		for _, p := range d.unsent.overlapping(side) {
			d.lines[p.value.item.Index].returnedBy = op.Item
		}
		if arrived > 0 {
			line.sends.copies.add(costOf(op), 1)
			line.sends.inMessages, line.sends.update = line.sends.inMessages+op.Times()*arrived, r.Kind == event.TargetUpdate
		}
	}
}

func (d *staging) fetched(side deviceRange, op *event.Operation) {
	if d.unsent.len() >= maxStaged {
		d.unsent.clear()
	}
	for _, p := range d.unsent.take(side) {
		d.unsent.putRest(p, side)
	}
	d.unsent.put(side, fetch{Cost: costOf(op), item: op.Item})
}

func (s *staged) isOversized(unplaced int64) bool {
	return s.copies.Count >= repeats && float64(s.inMessages+unplaced) <= stagedShare*float64(s.copies.Bytes)
}

func (d *staging) findings() (found []Finding) {
	for i := range d.lines {
		line := &d.lines[i]
		if line.fetches.isOversized(d.unplacedSent) {
			found = append(found, line.finding(&line.fetches, "is sent", d.unplacedSent, d.fetchAdvice(line)))
		}
		if line.sends.isOversized(d.unplacedReceived) {
			found = append(found, line.finding(&line.sends, "was received", d.unplacedReceived,
				"If the device needs no other part of {name} from the host, copy only what has arrived: "+
					"give the copy at {site} the start and the length of each message, and skip it where there is none."))
		}
	}
	return found
}

func (d *staging) fetchAdvice(line *stagingLine) string {
	const advice = "If the host needs no other part of {name}, copy only what is sent: " +
		"give the copy at {site} the start and the length of each message, and skip it where there is none."
	switch back := line.returnedBy; {
	case back == nil:
		return advice
	case d.lines[back.Index].sends.isOversized(d.unplacedReceived):
		return advice + " Before that, reduce the copy to the device at {back} to what has arrived. Otherwise that copy will send stale values."
	}
	return "No edit is known to be safe, because the rest of {name} goes back to the device at {back}."
}

func (line *stagingLine) finding(s *staged, fate string, unplaced int64, advice string) Finding {
	share := float64(s.inMessages) / float64(s.copies.Bytes)
	evidence := fmt.Sprintf("Only %s of what this line copies %s by MPI: %s of %s, in %s.", units.Percent(share), fate,
		units.Bytes(s.inMessages), units.Bytes(s.copies.Bytes), units.Plural(s.copies.Count, "copy", "copies"))
	if unplaced > 0 {
		evidence += fmt.Sprintf(" That leaves out %s in messages whose place in memory is not known.", units.Bytes(unplaced))
	}
	w := wordsFor(line.item)
	if line.returnedBy != nil {
		w = w.with("{back}", siteOf(line.returnedBy))
	}
	return Finding{
		Kind: OversizedTransfer, Item: line.item, Origin: line.origin, Cost: s.copies, Saving: int64(float64(s.copies.Time) * (1 - share)),
		Evidence: evidence, Advice: w.say(advice), update: s.update, general: true,
	}
}
