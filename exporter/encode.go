package exporter

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/spans"
)

// Protobuf tags of OTLP's trace.proto and common.proto: field number << 3 | wire type.
const (
	wireVarint, wireFixed64, wireBytes, wireFixed32 = 0, 1, 2, 5

	tagResource           = 1<<3 | wireBytes // of ResourceSpans
	tagResourceAttributes = 1<<3 | wireBytes
	tagSpans              = 2<<3 | wireBytes // of ScopeSpans

	tagTraceID           = 1<<3 | wireBytes // these three also in a Link
	tagSpanID            = 2<<3 | wireBytes
	tagTraceState        = 3<<3 | wireBytes
	tagParent            = 4<<3 | wireBytes
	tagName              = 5<<3 | wireBytes
	tagKind              = 6<<3 | wireVarint
	tagStart             = 7<<3 | wireFixed64
	tagEnd               = 8<<3 | wireFixed64
	tagAttributes        = 9<<3 | wireBytes
	tagDroppedAttributes = 10<<3 | wireVarint
	tagLinks             = 13<<3 | wireBytes
	tagDroppedLinks      = 14<<3 | wireVarint
	tagStatus            = 15<<3 | wireBytes
	tagFlags             = 16<<3 | wireFixed32 // as a varint, this byte and then 1

	tagLinkAttributes        = 4<<3 | wireBytes
	tagLinkDroppedAttributes = 5<<3 | wireVarint
	tagLinkFlags             = 6<<3 | wireFixed32

	tagStatusMessage = 2<<3 | wireBytes
	tagStatusCode    = 3<<3 | wireVarint

	tagKey   = 1<<3 | wireBytes
	tagValue = 2<<3 | wireBytes

	tagString      = 1<<3 | wireBytes
	tagBool        = 2<<3 | wireVarint
	tagInt         = 3<<3 | wireVarint
	tagDouble      = 4<<3 | wireFixed64
	tagArray       = 5<<3 | wireBytes
	tagArrayValues = 1<<3 | wireBytes
)

const (
	kindInternal = 1
	statusError  = 2

	// The two low bytes of a span's flags.
	flagSampled                 = 0x01
	flagHasIsRemote, flagRemote = 0x01, 0x02

	// maxSpanBytes keeps a span, which JSON can make six times as long, within a line of 1 MiB.
	maxSpanBytes = 64 << 10
)

// appendSpan appends one element of ScopeSpans.spans. A span that is too large is cut down
// until it fits, with what it drops counted in it, and its ids and times kept.
func appendSpan(b []byte, span *spans.Span, limits *config.Limits) []byte {
	start := len(b)
	b = appendSpanFields(b, span, limits)
	if len(b)-start <= maxSpanBytes {
		return b
	}
	short, tight := *span, *limits
	short.Name, short.Error = truncate(span.Name, 1024), truncate(span.Error, 1024)
	short.TraceState = ""
	for most := 4096; len(b)-start > maxSpanBytes; most /= 2 {
		tight.Attributes, tight.Links = min(tight.Attributes, most), min(tight.Links, most)
		tight.LinkAttributes, tight.ValueLength = min(tight.LinkAttributes, most), min(tight.ValueLength, most)
		b = appendSpanFields(b[:start], &short, &tight)
	}
	return b
}

func appendSpanFields(b []byte, span *spans.Span, limits *config.Limits) []byte {
	b = append(b, tagSpans, 0, 0) // nearly every span's length takes two bytes
	body := len(b)
	b = appendIDs(b, &span.Trace, span.ID)
	if span.TraceState != "" {
		b = appendString(b, tagTraceState, span.TraceState)
	}
	if span.Parent != 0 {
		b = binary.BigEndian.AppendUint64(append(b, tagParent, 8), uint64(span.Parent))
	}
	b = appendString(b, tagName, span.Name)
	b = binary.LittleEndian.AppendUint64(append(b, tagKind, kindInternal, tagStart), uint64(span.Start))
	b = binary.LittleEndian.AppendUint64(append(b, tagEnd), uint64(span.End))

	kept := min(len(span.Attributes), limits.Attributes)
	b = appendAttributes(b, tagAttributes, span.Attributes[:kept], limits.ValueLength)
	b = appendCount(b, tagDroppedAttributes, int(span.DroppedAttributes)+len(span.Attributes)-kept)

	kept = min(len(span.Links), limits.Links)
	for i := range span.Links[:kept] {
		b = appendLink(b, &span.Links[i], limits)
	}
	b = appendCount(b, tagDroppedLinks, int(span.DroppedLinks)+len(span.Links)-kept)

	if span.Error != "" {
		status := len(b) + 2
		b = appendString(append(b, tagStatus, 0), tagStatusMessage, span.Error)
		b = closeMessage(append(b, tagStatusCode, statusError), status, 1)
	}
	remote := byte(flagHasIsRemote)
	if span.RemoteParent {
		remote |= flagRemote
	}
	return closeMessage(append(b, tagFlags, 1, flagSampled, remote, 0, 0), body, 2)
}

func appendLink(b []byte, link *spans.Link, limits *config.Limits) []byte {
	body := len(b) + 2
	b = appendIDs(append(b, tagLinks, 0), &link.Trace, link.Span)
	kept := min(len(link.Attributes), limits.LinkAttributes)
	b = appendAttributes(b, tagLinkAttributes, link.Attributes[:kept], limits.ValueLength)
	b = appendCount(b, tagLinkDroppedAttributes, len(link.Attributes)-kept)
	return closeMessage(append(b, tagLinkFlags, flagSampled, flagHasIsRemote, 0, 0), body, 1)
}

func appendIDs(b []byte, trace *spans.TraceID, span spans.SpanID) []byte {
	b = append(append(b, tagTraceID, 16), trace[:]...)
	return binary.BigEndian.AppendUint64(append(b, tagSpanID, 8), uint64(span))
}

func appendString(b []byte, tag byte, text string) []byte {
	return append(binary.AppendUvarint(append(b, tag), uint64(len(text))), text...)
}

func appendCount(b []byte, tag byte, count int) []byte {
	if count == 0 {
		return b
	}
	return binary.AppendUvarint(append(b, tag), uint64(count))
}

// closeMessage writes the length of b[body:] into the bytes reserved before it, and moves the
// body if that guess was wrong. This is what saves a pass to work out the sizes.
func closeMessage(b []byte, body, reserved int) []byte {
	length := len(b) - body
	at := body - reserved
	if needed := protowire.SizeVarint(uint64(length)); needed != reserved {
		b = append(b, 0, 0, 0, 0, 0)
		copy(b[at+needed:], b[body:body+length])
		b = b[:at+needed+length]
	}
	binary.PutUvarint(b[at:], uint64(length))
	return b
}

const (
	// An attribute whose key and text are this short has only one-byte lengths.
	shortKey, shortAttribute = 64, 120
	longestAddress           = len("0x") + 16
)

// appendAttributes is the hot loop. The usual attribute's size is known beforehand, so it is
// written straight through.
func appendAttributes(b []byte, tag byte, attributes []spans.Attribute, valueLength int) []byte {
	for i := range attributes {
		a := &attributes[i]
		switch {
		case len(a.Key) > shortKey:
			b = appendAnyAttribute(b, tag, a, valueLength)
		case a.Type == spans.IntValue:
			b = openAttribute(b, tag, a.Key, tagInt, protowire.SizeVarint(a.Bits))
			b = binary.AppendUvarint(b, a.Bits)
		case a.Type == spans.StringValue && len(a.Text) <= min(valueLength, shortAttribute-len(a.Key)):
			b = openAttribute(b, tag, a.Key, tagString, 1+len(a.Text))
			b = append(append(b, byte(len(a.Text))), a.Text...)
		case a.Type == spans.AddressValue && valueLength >= longestAddress:
			length := len("0x") + hexDigits(a.Bits)
			b = openAttribute(b, tag, a.Key, tagString, 1+length)
			b = appendAddress(append(b, byte(length)), a.Bits)
		case a.Type == spans.IDValue && valueLength >= 16:
			b = openAttribute(b, tag, a.Key, tagString, 1+16)
			b = appendHex(append(b, 16), a.Bits)
		default:
			b = appendAnyAttribute(b, tag, a, valueLength)
		}
	}
	return b
}

// openAttribute writes a short KeyValue up to its last size bytes, which follow the value's tag.
func openAttribute(b []byte, tag byte, key string, valueTag byte, size int) []byte {
	b = append(b, tag, byte(len(key)+size+5), tagKey, byte(len(key)))
	return append(append(b, key...), tagValue, byte(size+1), valueTag)
}

func appendAnyAttribute(b []byte, tag byte, a *spans.Attribute, valueLength int) []byte {
	pair := len(b) + 2
	b = append(appendString(append(b, tag, 0), tagKey, a.Key), tagValue, 0)
	value := len(b)
	var digits [longestAddress]byte
	switch a.Type {
	case spans.StringValue:
		b = appendString(b, tagString, truncate(a.Text, valueLength))
	case spans.IntValue:
		b = binary.AppendUvarint(append(b, tagInt), a.Bits)
	case spans.BoolValue:
		b = append(b, tagBool, byte(a.Bits))
	case spans.DoubleValue:
		b = binary.LittleEndian.AppendUint64(append(b, tagDouble), a.Bits)
	case spans.AddressValue:
		text := appendAddress(digits[:0], a.Bits)
		b = protowire.AppendBytes(append(b, tagString), text[:min(len(text), valueLength)])
	case spans.IDValue:
		b = protowire.AppendBytes(append(b, tagString), appendHex(digits[:0], a.Bits)[:min(16, valueLength)])
	case spans.ListValue:
		b = appendList(b, a.Text, valueLength)
	}
	return closeMessage(closeMessage(b, value, 1), pair, 1)
}

func appendList(b []byte, words string, valueLength int) []byte {
	b = append(b, tagArray, 0)
	array := len(b)
	for words != "" {
		var word string
		word, words, _ = strings.Cut(words, ",")
		element := len(b) + 2
		b = closeMessage(appendString(append(b, tagArrayValues, 0), tagString, truncate(word, valueLength)), element, 1)
	}
	return closeMessage(b, array, 1)
}

func truncate(text string, characters int) string {
	if len(text) > characters {
		for i := range text {
			if characters == 0 {
				return text[:i]
			}
			characters--
		}
	}
	return text
}

func hexDigits(value uint64) int { return (bits.Len64(value|1) + 3) / 4 }

func appendAddress(b []byte, address uint64) []byte {
	spare := 16 - hexDigits(address)
	b = appendHex(append(b, '0', 'x'), address<<(4*spare))
	return b[:len(b)-spare]
}

func appendHex(b []byte, value uint64) []byte {
	b = binary.BigEndian.AppendUint64(b, eightHexDigits(value>>32))
	return binary.BigEndian.AppendUint64(b, eightHexDigits(value&math.MaxUint32))
}

// eightHexDigits spreads the nibbles of a 32-bit value over the bytes of a word, and turns them
// into lower-case digits all at once.
func eightHexDigits(x uint64) uint64 {
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & (eachByte * 0x0f)
	letters := (x + eachByte*6) >> 4 & eachByte
	return x + eachByte*'0' + letters*('a'-'0'-10)
}

// eachByte, times a byte, repeats that byte through a word.
const eachByte = 0x0101010101010101
