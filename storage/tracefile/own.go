package tracefile

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"hash/maphash"
	"math"
	"slices"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

const (
	ownLineStart = `{"resourceSpans":[{"resource":{"attributes":[`
	// ownLineBytes is several times the longest line that omptel writes.
	ownLineBytes = 8 << 20
	cacheSlots   = 1 << 13
)

// ownDecoder reads a line in just the form that exporter/json.go writes: its keys, in its order, with
// no spaces. It refuses any other, which pdata then reads or describes, so it never decides what is valid.
//
// It exists for speed. The report of a default run with 12,000 spans took 228 ms of CPU time with
// pdata alone, and 38 ms with this decoder.
type ownDecoder struct {
	rest   []byte
	failed bool

	batch      Batch
	attributes []Attribute // of the whole line, as are the links
	links      []Link

	// What was decoded lately, by the hash of its JSON. Nearly all text repeats, so little is allocated.
	texts [cacheSlots]string
	rare  [cacheSlots]struct {
		json string
		Attribute
	}
}

var cacheSeed = maphash.MakeSeed()

// decode returns nil if it refuses the line.
func (d *ownDecoder) decode(line []byte) *Batch {
	d.rest, d.failed = line, false
	d.attributes, d.links, d.batch.Spans = d.attributes[:0], d.links[:0], d.batch.Spans[:0]
	d.need(ownLineStart)
	d.batch.Resource = d.attributeList()
	d.need(`},"scopeSpans":[{"scope":{"name":"`)
	d.batch.Scope = d.text()
	if d.skip(`,"version":"`) {
		d.text()
	}
	d.need(`},"spans":[`)
	for more := true; more; more = d.skip(",") {
		d.batch.Spans = append(d.batch.Spans, Span{})
		d.span(&d.batch.Spans[len(d.batch.Spans)-1])
	}
	if d.need(`]}]}]}`); d.failed || len(bytes.TrimRight(d.rest, "\r\n")) > 0 {
		return nil
	}
	return &d.batch
}

func (d *ownDecoder) span(s *Span) {
	s.Trace, s.ID = d.ids()
	if d.skip(`,"traceState":"`) {
		d.text()
	}
	if d.skip(`,"parentSpanId":"`) {
		s.Parent = d.spanID()
	}
	if d.skip(`,"flags":`) { // where the collector's file exporter has them
		d.digits(math.MaxUint32)
	}
	if d.skip(`,"name":"`) {
		s.Name = d.text()
	}
	d.skip(`,"kind":1`)
	d.need(`,"startTimeUnixNano":"`)
	s.Start = d.digits(math.MaxInt64)
	d.need(`","endTimeUnixNano":"`)
	s.End = d.digits(math.MaxInt64)
	d.need(`"`)
	s.Attributes = d.ownAttributes()
	if first := len(d.links); d.skip(`,"links":[`) {
		for more := true; more; more = d.skip(",") {
			var link Link
			link.Trace, link.ID = d.ids()
			link.Attributes = d.ownAttributes()
			d.closeWithFlags()
			d.links = append(d.links, link)
		}
		d.need("]")
		s.Links = d.links[first:]
	}
	if d.skip(`,"droppedLinksCount":`) {
		d.digits(math.MaxUint32)
	}
	if d.skip(`,"status":{`) && !d.skip("}") {
		d.need(`"message":"`)
		s.Message, s.Failed = d.text(), true
		d.need(`,"code":2}`)
	}
	d.closeWithFlags()
}

func (d *ownDecoder) ids() (trace [16]byte, span uint64) {
	d.need(`{"traceId":"`)
	d.hex(trace[:])
	d.need(`,"spanId":"`)
	return trace, d.spanID()
}

func (d *ownDecoder) closeWithFlags() {
	if d.skip(`,"flags":`) {
		d.digits(math.MaxUint32)
	}
	d.need("}")
}

// ownAttributes reads those of a span or a link, if it has any.
func (d *ownDecoder) ownAttributes() (attributes []Attribute) {
	if d.skip(`,"attributes":[`) {
		attributes = d.attributeList()
	}
	if d.skip(`,"droppedAttributesCount":`) {
		d.digits(math.MaxUint32)
	}
	return attributes
}

func (d *ownDecoder) attributeList() []Attribute {
	first := len(d.attributes)
	for more := true; more; more = d.skip(",") {
		d.attributes = append(d.attributes, Attribute{})
		d.attribute(&d.attributes[len(d.attributes)-1])
	}
	d.need("]")
	return d.attributes[first:]
}

func (d *ownDecoder) attribute(a *Attribute) {
	whole := d.rest
	d.need(`{"key":"`)
	a.Key = d.text()
	switch {
	case d.skip(`,"value":{"intValue":"`):
		if a.IsInt = true; d.skip("-") {
			a.Number = -int64(d.digits(-math.MinInt64))
		} else {
			a.Number = int64(d.digits(math.MaxInt64))
		}
		d.need(`"}}`)
	case d.skip(`,"value":{"stringValue":"`):
		a.Text = d.text()
		d.need("}}")
	case !d.failed:
		d.rest = whole
		*a = d.rareAttribute()
	}
}

// rareAttribute leaves lists, doubles and the like to pdata.
func (d *ownDecoder) rareAttribute() Attribute {
	var object splitter
	raw := d.rest[:object.scan(d.rest)]
	d.rest = d.rest[len(raw):]
	slot := &d.rare[maphash.Bytes(cacheSeed, raw)%cacheSlots]
	if slot.json == string(raw) {
		return slot.Attribute
	}
	if object.depth == 0 && utf8.Valid(raw) {
		traces, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(slices.Concat([]byte(ownLineStart), raw, []byte("]}}]}")))
		if err == nil {
			slot.json, slot.Attribute = string(raw), attributesOf(traces.ResourceSpans().At(0).Resource().Attributes())[0]
			return slot.Attribute
		}
	}
	d.fail()
	return Attribute{}
}

// text reads a string after its opening quote.
func (d *ownDecoder) text() string {
	end := bytes.IndexByte(d.rest, '"')
	if end < 0 {
		d.fail()
		return ""
	}
	raw := d.rest[:end]
	slot := &d.texts[maphash.Bytes(cacheSeed, raw)%cacheSlots]
	if *slot != string(raw) {
		if slices.ContainsFunc(raw, func(c byte) bool { return c == '\\' || c < ' ' }) || !utf8.Valid(raw) {
			return d.escapedText()
		}
		*slot = string(raw)
	}
	d.rest = d.rest[end+1:]
	return *slot
}

func (d *ownDecoder) escapedText() (text string) {
	for end := 0; end < len(d.rest); end++ {
		switch d.rest[end] {
		case '\\':
			end++
		case '"':
			// Parsers differ in how they mend invalid text, which omptel never writes.
			if json.Unmarshal(append([]byte{'"'}, d.rest[:end+1]...), &text) != nil || bytes.ContainsRune([]byte(text), utf8.RuneError) {
				d.fail()
				return ""
			}
			d.rest = d.rest[end+1:]
			return text
		}
	}
	d.fail()
	return ""
}

func (d *ownDecoder) digits(most uint64) (n uint64) {
	const longest = 19 // these cannot overflow
	count := 0
	for _, c := range d.rest[:min(len(d.rest), longest)] {
		if c-'0' > 9 {
			break
		}
		n = n*10 + uint64(c-'0')
		count++
	}
	if count == 0 || n > most || count > 1 && d.rest[0] == '0' {
		d.fail()
		return 0
	}
	d.rest = d.rest[count:]
	return n
}

func (d *ownDecoder) spanID() uint64 {
	var id [8]byte
	d.hex(id[:])
	return binary.BigEndian.Uint64(id[:])
}

// hex fills an id, and reads its closing quote.
func (d *ownDecoder) hex(id []byte) {
	digits := d.rest[:min(len(d.rest), 2*len(id))]
	d.rest = d.rest[len(digits):]
	if _, err := hex.Decode(id, digits); err != nil {
		d.fail()
	}
	d.need(`"`)
}

func (d *ownDecoder) skip(literal string) bool {
	if len(d.rest) < len(literal) || string(d.rest[:len(literal)]) != literal {
		return false
	}
	d.rest = d.rest[len(literal):]
	return true
}

func (d *ownDecoder) need(literal string) {
	if !d.skip(literal) {
		d.fail()
	}
}

// fail leaves nothing to read, which ends every loop.
func (d *ownDecoder) fail() { d.rest, d.failed = nil, true }
