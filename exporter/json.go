package exporter

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/omptel/omptel/spans"
)

// This file turns what encode.go wrote into OTLP JSON, and trusts it to be just that.
//
// pdata could do the same, but was measured to be too slow. A default run that writes 10,000 spans
// to a file took 353 ms of CPU time with pdata, and 96 ms with this file.

// lineBytes ends a line. With one more span it stays under the 1 MiB that the collector's file
// receiver reads.
const lineBytes = 1<<20 - 6*maxSpanBytes - 4096

// lineWriter writes export requests, one a line.
type lineWriter struct {
	opening []byte // all that comes before the first span
	text    []byte
	lines   []extent
}

// extent locates one line in a buffer or a file.
type extent struct {
	offset      int64
	size, spans int
}

func newLineWriter(resource []byte, version string) *lineWriter {
	b := []byte(`{"resourceSpans":[{"resource":{"attributes":[`)
	for len(resource) > 0 {
		var pair []byte
		pair, resource = cutBytes(resource[1:])
		b = append(jsonAttribute(b, pair), ',')
	}
	b = append(closeJSON(b, ']'), `},"scopeSpans":[{"scope":{"name":"`+spans.ScopeName+`","version":"`...)
	return &lineWriter{opening: append(appendEscaped(b, []byte(version)), `"},"spans":[`...)}
}

// convert replaces text and lines by those of the encoded spans.
func (w *lineWriter) convert(encoded []byte) {
	b := w.text[:0]
	w.lines = w.lines[:0]
	for len(encoded) > 0 {
		start, count := len(b), 0
		b = append(b, w.opening...)
		for ; len(encoded) > 0 && (count == 0 || len(b)-start < lineBytes); count++ {
			var span []byte
			span, encoded = cutBytes(encoded[1:])
			b = append(jsonSpan(b, span), ',')
		}
		b = append(closeJSON(b, ']'), "}]}]}\n"...)
		w.lines = append(w.lines, extent{int64(start), len(b) - start, count})
	}
	w.text = b
}

// closeJSON ends an array or object, each of whose members was followed by a comma.
func closeJSON(b []byte, bracket byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, bracket)
}

func cutVarint(in []byte) (uint64, []byte) {
	if in[0] < 0x80 {
		return uint64(in[0]), in[1:]
	}
	value, n := binary.Uvarint(in)
	return value, in[n:]
}

func cutBytes(in []byte) (field, rest []byte) {
	length, in := cutVarint(in)
	return in[:length], in[length:]
}

func jsonSpan(b, in []byte) []byte {
	b, in = jsonIDs(b, in)
	var field []byte
	for len(in) > 0 {
		switch in[0] {
		case tagTraceState:
			field, in = cutBytes(in[1:])
			b = append(appendEscaped(append(b, `"traceState":"`...), field), `",`...)
		case tagParent:
			b = append(appendHex(append(b, `"parentSpanId":"`...), binary.BigEndian.Uint64(in[2:])), `",`...)
			in = in[2+8:]
		case tagName:
			field, in = cutBytes(in[1:])
			b = append(appendEscaped(append(b, `"name":"`...), field), `",`...)
		case tagKind:
			b, in = jsonNumber(append(b, `"kind":`...), in)
		case tagStart:
			b, in = jsonTime(append(b, `"startTimeUnixNano":"`...), in)
		case tagEnd:
			b, in = jsonTime(append(b, `"endTimeUnixNano":"`...), in)
		case tagAttributes:
			b, in = jsonAttributes(b, in)
		case tagDroppedAttributes:
			b, in = jsonNumber(append(b, `"droppedAttributesCount":`...), in)
		case tagLinks:
			b = append(b, `"links":[`...)
			for in[0] == tagLinks {
				field, in = cutBytes(in[1:])
				b = append(jsonLink(b, field), ',')
			}
			b = append(closeJSON(b, ']'), ',')
		case tagDroppedLinks:
			b, in = jsonNumber(append(b, `"droppedLinksCount":`...), in)
		case tagStatus:
			field, in = cutBytes(in[1:])
			field, _ = cutBytes(field[1:])
			b = append(appendEscaped(append(b, `"status":{"message":"`...), field), `","code":2},`...)
		default: // the flags, which come last
			b, in = jsonFlags(b, in[2:]), nil
		}
	}
	return b
}

func jsonLink(b, in []byte) []byte {
	b, in = jsonIDs(b, in)
	if in[0] == tagLinkAttributes {
		b, in = jsonAttributes(b, in)
	}
	if in[0] == tagLinkDroppedAttributes {
		b, in = jsonNumber(append(b, `"droppedAttributesCount":`...), in)
	}
	return jsonFlags(b, in[1:])
}

// jsonIDs opens a span or a link, and jsonFlags closes it.
func jsonIDs(b, in []byte) (out, rest []byte) {
	b = appendHex(append(b, `{"traceId":"`...), binary.BigEndian.Uint64(in[2:]))
	b = appendHex(b, binary.BigEndian.Uint64(in[2+8:]))
	b = appendHex(append(b, `","spanId":"`...), binary.BigEndian.Uint64(in[2+16+2:]))
	return append(b, `",`...), in[2+16+2+8:]
}

func jsonFlags(b, flags []byte) []byte {
	return append(strconv.AppendUint(append(b, `"flags":`...), uint64(binary.LittleEndian.Uint32(flags)), 10), '}')
}

func jsonNumber(b, in []byte) (out, rest []byte) {
	value, in := cutVarint(in[1:])
	return append(strconv.AppendUint(b, value, 10), ','), in
}

func jsonTime(b, in []byte) (out, rest []byte) {
	return append(strconv.AppendUint(b, binary.LittleEndian.Uint64(in[1:]), 10), `",`...), in[1+8:]
}

func jsonAttributes(b, in []byte) (out, rest []byte) {
	b = append(b, `"attributes":[`...)
	for tag := in[0]; in[0] == tag; {
		var pair []byte
		pair, in = cutBytes(in[1:])
		b = append(jsonAttribute(b, pair), ',')
	}
	return append(closeJSON(b, ']'), ','), in
}

func jsonAttribute(b, pair []byte) []byte {
	key, pair := cutBytes(pair[1:])
	value, _ := cutBytes(pair[1:])
	b = appendEscaped(append(b, `{"key":"`...), key)
	return append(jsonValue(append(b, `","value":`...), value), '}')
}

func jsonValue(b, value []byte) []byte {
	tag, value := value[0], value[1:]
	switch tag {
	case tagString:
		text, _ := cutBytes(value)
		return append(appendEscaped(append(b, `{"stringValue":"`...), text), `"}`...)
	case tagInt:
		number, _ := cutVarint(value)
		return append(strconv.AppendInt(append(b, `{"intValue":"`...), int64(number), 10), `"}`...)
	case tagBool:
		return append(strconv.AppendBool(append(b, `{"boolValue":`...), value[0] != 0), '}')
	case tagDouble:
		return append(jsonDouble(append(b, `{"doubleValue":`...), math.Float64frombits(binary.LittleEndian.Uint64(value))), '}')
	}
	b = append(b, `{"arrayValue":{"values":[`...)
	for elements, _ := cutBytes(value); len(elements) > 0; {
		value, elements = cutBytes(elements[1:])
		b = append(jsonValue(b, value), ',')
	}
	return append(closeJSON(b, ']'), `}}`...)
}

func jsonDouble(b []byte, value float64) []byte {
	switch {
	case math.IsNaN(value):
		return append(b, `"NaN"`...)
	case math.IsInf(value, 1):
		return append(b, `"Infinity"`...)
	case math.IsInf(value, -1):
		return append(b, `"-Infinity"`...)
	}
	return strconv.AppendFloat(b, value, 'g', -1, 64)
}

// appendEscaped appends valid UTF-8 as the inside of a JSON string.
func appendEscaped(b, text []byte) []byte {
	if len(text) >= 8 {
		special := specialBytes(text[len(text)-8:])
		for i := 0; i+8 < len(text); i += 8 {
			special |= specialBytes(text[i:])
		}
		if special == 0 {
			return append(b, text...)
		}
	}
	const digits = "0123456789abcdef"
	for _, c := range text {
		switch {
		case c == '"', c == '\\':
			b = append(b, '\\', c)
		case c < ' ':
			b = append(b, '\\', 'u', '0', '0', digits[c>>4], digits[c&0xf])
		default:
			b = append(b, c)
		}
	}
	return b
}

// specialBytes is not zero if any of the first eight bytes needs escaping. Each subtraction
// sets the top bit of an ASCII byte that is below a space, or equal to the character.
func specialBytes(text []byte) uint64 {
	x := binary.LittleEndian.Uint64(text)
	return ((x - eachByte*' ') | (x ^ eachByte*'"' - eachByte) | (x ^ eachByte*'\\' - eachByte)) &^ x & (eachByte * 0x80)
}
