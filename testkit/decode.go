package testkit

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"iter"
	"os"
	"slices"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/omptel/omptel/spans"
)

// ReadFiles returns the spans in trace or spool files, in order of their start. It reads them as
// the collector does, one line at a time, and shares no code with omptel's own reader.
func ReadFiles(t testing.TB, paths ...string) Spans {
	t.Helper()
	var all Spans
	for _, path := range paths {
		content, err := os.ReadFile(path)
		Must(t, err)
		for line := range bytes.Lines(content) {
			request, err := protobufFromJSON(line)
			if err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			batch, err := Decode(request)
			Must(t, err)
			all = append(all, batch...)
		}
	}
	return byStart(all)
}

func byStart(all Spans) Spans {
	return slices.SortedStableFunc(slices.Values(all), func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
}

func protobufFromJSON(request []byte) ([]byte, error) {
	traces, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(request)
	if err != nil {
		return nil, err
	}
	return (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
}

// Decode returns the spans of a protobuf request.
func Decode(request []byte) (Spans, error) {
	var data tracepb.TracesData
	if err := proto.Unmarshal(request, &data); err != nil {
		return nil, err
	}
	var all Spans
	for _, batch := range data.GetResourceSpans() {
		resource := decodeAttributes(batch.GetResource().GetAttributes())
		for _, scope := range batch.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				all = append(all, decodeSpan(s, resource))
			}
		}
	}
	return all, nil
}

func decodeSpan(s *tracepb.Span, resource Attributes) Span {
	span := Span{
		Trace:             hex.EncodeToString(s.GetTraceId()),
		ID:                hex.EncodeToString(s.GetSpanId()),
		Parent:            hex.EncodeToString(s.GetParentSpanId()),
		TraceState:        s.GetTraceState(),
		Name:              s.GetName(),
		Start:             int64(s.GetStartTimeUnixNano()),
		End:               int64(s.GetEndTimeUnixNano()),
		Failed:            s.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR,
		StatusMessage:     s.GetStatus().GetMessage(),
		Attributes:        decodeAttributes(s.GetAttributes()),
		Resource:          resource,
		DroppedAttributes: int(s.GetDroppedAttributesCount()),
		DroppedLinks:      int(s.GetDroppedLinksCount()),
		Size:              proto.Size(s),
	}
	for _, link := range s.GetLinks() {
		span.Links = append(span.Links, Link{
			Trace:      hex.EncodeToString(link.GetTraceId()),
			ID:         hex.EncodeToString(link.GetSpanId()),
			Attributes: decodeAttributes(link.GetAttributes()),
		})
	}
	return span
}

func decodeAttributes(list []*commonpb.KeyValue) Attributes {
	attributes := make(Attributes, len(list))
	for _, attribute := range list {
		attributes[attribute.GetKey()] = decodeValue(attribute.GetValue())
	}
	return attributes
}

func decodeValue(value *commonpb.AnyValue) any {
	switch value.GetValue().(type) {
	case *commonpb.AnyValue_IntValue:
		return value.GetIntValue()
	case *commonpb.AnyValue_DoubleValue:
		return value.GetDoubleValue()
	case *commonpb.AnyValue_BoolValue:
		return value.GetBoolValue()
	case *commonpb.AnyValue_ArrayValue:
		var list []any
		for _, element := range value.GetArrayValue().GetValues() {
			list = append(list, decodeValue(element))
		}
		return list
	default:
		return value.GetStringValue()
	}
}

// Field numbers in OTLP's trace.proto and common.proto.
const (
	fieldResourceSpans = 1
	fieldScopeSpans    = 2
	fieldSpans         = 2
	fieldAttributes    = 9
	fieldKey           = 1
	fieldValue         = 2
	fieldStringValue   = 1
	fieldIntValue      = 3
)

// encodedSpans walks a request without decoding it, so that a benchmark's receiver takes little
// of the time that is being measured.
func encodedSpans(request []byte) (all [][]byte) {
	for batch := range fields(request, fieldResourceSpans) {
		for scope := range fields(batch, fieldScopeSpans) {
			all = slices.AppendSeq(all, fields(scope, fieldSpans))
		}
	}
	return all
}

// AddRequest adds a protobuf request's spans without decoding them, and returns their number.
func (t Totals) AddRequest(request []byte) int {
	all := encodedSpans(request)
	for _, span := range all {
		t.addEncoded(span)
	}
	return len(all)
}

func (t Totals) addEncoded(span []byte) {
	var operation []byte
	var folded, size uint64
	for attribute := range fields(span, fieldAttributes) {
		switch string(field(attribute, fieldKey)) {
		case spans.KeyOperation:
			operation = field(field(attribute, fieldValue), fieldStringValue)
		case spans.KeyFoldedCount:
			folded, _ = protowire.ConsumeVarint(field(field(attribute, fieldValue), fieldIntValue))
		case spans.KeyBytes:
			size, _ = protowire.ConsumeVarint(field(field(attribute, fieldValue), fieldIntValue))
		}
	}
	t.add(string(operation), int64(folded), int64(size))
}

func field(message []byte, number protowire.Number) []byte {
	for value := range fields(message, number) {
		return value
	}
	return nil
}

// fields yields each value of a field, without its length if it has one.
func fields(message []byte, want protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := message; len(rest) > 0; {
			number, kind, tagSize := protowire.ConsumeTag(rest)
			if tagSize < 0 {
				return
			}
			size := protowire.ConsumeFieldValue(number, kind, rest[tagSize:])
			if size < 0 {
				return
			}
			value := rest[tagSize : tagSize+size]
			rest = rest[tagSize+size:]
			if number != want {
				continue
			}
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			if !yield(value) {
				return
			}
		}
	}
}
