package spans

import (
	"encoding/hex"
	"math/bits"
	"unsafe"

	"github.com/omptel/omptel/event"
)

// draft holds spans that must go into one trace, until it is known which. Meanwhile a parent
// of 0 stands for whatever they will hang under, and a link without a trace for their own.
type draft struct {
	options *Options
	ids     ids
	names   names
	// process is the process span's name.
	process string
	// death is the status of the spans inside which the process died.
	death string
	// sentAllocations has the alloc spans that were sent, until their delete.
	sentAllocations map[uint64]spanRef

	spans []Span
	// allocations are those that the draft's own spans make.
	allocations    []draftAllocation
	sums           event.Sums
	operations     []event.Operation
	messageIDs     []byte
	linkAttributes [maxMessages][4]Attribute
}

type draftAllocation struct {
	id    uint64
	span  SpanID
	freed bool
}

func (d *draft) reset() {
	d.spans, d.allocations, d.messageIDs = d.spans[:0], d.allocations[:0], d.messageIDs[:0]
}

// addSpan returns a span that stays valid until the next is added.
func (d *draft) addSpan(name string, parent SpanID, timing *event.Timing) *Span {
	if len(d.spans) < cap(d.spans) {
		d.spans = d.spans[:len(d.spans)+1] // with the slices that it had
	} else {
		d.spans = append(d.spans, Span{})
	}
	span := &d.spans[len(d.spans)-1]
	span.ID, span.Parent, span.Name, span.Start, span.End = d.ids.next(), parent, name, timing.Start, timing.End
	span.RemoteParent, span.Error, span.DroppedAttributes, span.DroppedLinks = false, "", 0, 0
	span.Attributes, span.Links, span.texts = span.Attributes[:0], span.Links[:0], span.texts[:0]
	if timing.Count > 0 {
		span.addInt(KeyFoldedCount, timing.Count)
		// Its length is the time that it stands for, and not the window in which that was spent.
		span.End = span.Start + timing.Busy
		span.addInt(KeyFoldedDuration, timing.Busy)
		span.addInt(KeyFoldedStart, timing.Start)
		span.addInt(KeyFoldedEnd, timing.End)
	}
	if timing.Incomplete {
		span.add(True(KeyIncomplete))
	}
	if timing.Died {
		span.Error = d.death
	}
	return span
}

func (s *Span) add(attribute Attribute) { s.Attributes = append(s.Attributes, attribute) }

// put is add for the hot path. It writes in place, where add would build the attribute on the
// stack and then stall on copying it.
func (s *Span) put(key string, valueType ValueType, text string, bits uint64) {
	last := len(s.Attributes)
	if last == cap(s.Attributes) {
		s.Attributes = append(s.Attributes, Attribute{})
	}
	s.Attributes = s.Attributes[:last+1]
	a := &s.Attributes[last]
	a.Key, a.Type, a.Text, a.Bits = key, valueType, text, bits
}

func (s *Span) addInt(key string, value int64) { s.put(key, IntValue, "", uint64(value)) }

func (s *Span) addText(key, text string) {
	if text != "" {
		s.put(key, StringValue, text, 0)
	}
}

func (s *Span) addNumber(key string, number uint64) {
	if number != 0 {
		s.addInt(key, int64(number))
	}
}

func (s *Span) addAddress(key string, address uint64) {
	if address != 0 {
		s.put(key, AddressValue, "", address)
	}
}

// addTrace adds the id of another trace, unless it is zero.
func (s *Span) addTrace(key string, trace TraceID) {
	if trace != (TraceID{}) {
		first := len(s.texts)
		s.texts = hex.AppendEncode(s.texts, trace[:])
		s.addText(key, unsafe.String(&s.texts[first], len(s.texts)-first)) // the sink keeps nothing
	}
}

func (s *Span) addDevice(key string, device int32) {
	if device != event.NoDevice {
		s.addInt(key, int64(device))
	}
}

// inferred is a set of the attributes that were deduced, not reported.
type inferred uint8

const (
	inferredLine inferred = 1 << iota
	inferredType
	inferredAddress // never together with the type
)

var inferredKeys = [...]string{
	inferredLine:                   KeyLine,
	inferredType:                   KeyDeviceType,
	inferredLine | inferredType:    KeyLine + "," + KeyDeviceType,
	inferredAddress:                KeyDestAddress,
	inferredLine | inferredAddress: KeyLine + "," + KeyDestAddress,
}

func (s *Span) addInferred(set inferred) {
	if set != 0 {
		s.add(List(KeyInferred, inferredKeys[set]))
	}
}

func (s *Span) addSite(site *event.Site) inferred {
	if site == nil {
		return 0
	}
	s.addText(KeyFunction, site.Function)
	s.addText(KeyFile, site.File)
	s.addNumber(KeyLine, uint64(site.Line))
	if site.Module != "" {
		s.addText(KeyModule, site.Module)
		s.add(Address(KeyModuleOffset, site.Offset))
	}
	if site.Inferred && site.Line != 0 {
		return inferredLine
	}
	return 0
}

func (s *Span) addCallers(callers *event.Callers) {
	if callers != nil {
		s.addText(KeyCallers, callers.Text)
	}
}

// What the parts of a span weigh in protobuf, at most, without their text.
const (
	spanBytes      = 88
	attributeBytes = 8
	linkBytes      = 38
	// partedBytes is for what routing may add to a span, beside an application span's name.
	partedBytes = 64
)

func (a *Attribute) size() int {
	size := attributeBytes + len(a.Key) + len(a.Text)
	switch {
	case a.Type <= BoolValue: // a string's Bits are 0
		size += bits.Len64(a.Bits) * 9 >> 6 // a varint's bytes after its first
	case a.Type == ListValue:
		size += 8 + len(a.Text)/3
	default:
		size += 18
	}
	if size > 127 { // its lengths take two bytes each
		size += 4
	}
	return size
}

func attributesSize(attributes []Attribute) int {
	size := 0
	for i := range attributes {
		size += attributes[i].size()
	}
	return size
}

// size is no less than the draft's encoded size.
func (d *draft) size() int {
	size := len(d.messageIDs) * 2 // which join the span last
	for i := range d.spans {
		span := &d.spans[i]
		size += spanBytes + len(d.options.TraceState) + len(span.Name) + len(span.Error) + attributesSize(span.Attributes)
		for j := range span.Links {
			size += linkBytes + attributesSize(span.Links[j].Attributes)
		}
	}
	return size
}
