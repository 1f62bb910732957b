package tracefile

import (
	"encoding/binary"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Batch is the spans of one resource and scope in one document.
type Batch struct {
	Resource []Attribute
	Scope    string
	Spans    []Span
}

// Span is what a report needs of an OTLP span.
type Span struct {
	Trace         [16]byte
	ID, Parent    uint64
	Name, Message string // the message is the status's
	Start, End    uint64
	Failed        bool
	Attributes    []Attribute
	Links         []Link
}

// Link points at another span.
type Link struct {
	Trace      [16]byte
	ID         uint64
	Attributes []Attribute
}

// Attribute holds an integer in Number, and any other value in Text: a list as JSON, as Jaeger stores it.
type Attribute struct {
	Key, Text     string
	Number        int64
	IsInt, IsBool bool
}

// String returns any value as text.
func (a *Attribute) String() string {
	if a.IsInt {
		return strconv.FormatInt(a.Number, 10)
	}
	return a.Text
}

// A SpanReader reads one input after another, with the same buffers. The zero value is ready.
type SpanReader struct {
	own       ownDecoder
	documents splitter
}

// Read is the function Read for a caller that needs only Batches, and is several times as fast on
// the lines that omptel writes. A Batch is valid only during the call, but its strings may be kept.
func (s *SpanReader) Read(input Input, options Options, each func(*Batch)) error {
	r := reading{Options: options, Input: input, splitter: &s.documents}
	r.shortcut = func(line []byte) bool {
		batch := s.own.decode(line)
		if batch != nil {
			r.foundTraces()
			each(batch)
		}
		return batch != nil
	}
	return r.traces(func(traces ptrace.Traces) error {
		for _, resource := range traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				convert(resource.Resource(), scope, each)
			}
		}
		return nil
	})
}

// convert goes span by span, so that a large document is not in memory twice.
func convert(resource pcommon.Resource, scope ptrace.ScopeSpans, each func(*Batch)) {
	const batchSpans = 256
	batch := Batch{Resource: attributesOf(resource.Attributes()), Scope: scope.Scope().Name()}
	for i, raw := range scope.Spans().All() {
		span := Span{
			Trace: raw.TraceID(), ID: number(raw.SpanID()), Parent: number(raw.ParentSpanID()), Name: raw.Name(),
			Start: uint64(raw.StartTimestamp()), End: uint64(raw.EndTimestamp()), Attributes: attributesOf(raw.Attributes()),
			Failed: raw.Status().Code() == ptrace.StatusCodeError, Message: raw.Status().Message(),
		}
		for _, link := range raw.Links().All() {
			span.Links = append(span.Links, Link{link.TraceID(), number(link.SpanID()), attributesOf(link.Attributes())})
		}
		if batch.Spans = append(batch.Spans, span); len(batch.Spans) == batchSpans || i == scope.Spans().Len()-1 {
			each(&batch)
			batch.Spans = batch.Spans[:0]
		}
	}
}

func attributesOf(all pcommon.Map) []Attribute {
	attributes := make([]Attribute, 0, all.Len())
	for key, value := range all.All() {
		if value.Type() == pcommon.ValueTypeInt {
			attributes = append(attributes, Attribute{Key: key, Number: value.Int(), IsInt: true})
		} else {
			attributes = append(attributes, Attribute{Key: key, Text: value.AsString(), IsBool: value.Type() == pcommon.ValueTypeBool})
		}
	}
	return attributes
}

func number(id pcommon.SpanID) uint64 { return binary.BigEndian.Uint64(id[:]) }
