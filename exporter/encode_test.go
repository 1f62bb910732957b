package exporter

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	"pgregory.net/rapid"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/spans"
)

// TestMain fixes the seed, unless -rapid.seed gives another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func defaultLimits() config.Limits {
	return config.Limits{Attributes: 128, Links: 128, LinkAttributes: 128, ValueLength: math.MaxInt}
}

// transferSpan is the commonest kind of span.
func transferSpan(id int) *spans.Span {
	return &spans.Span{
		Trace: spans.TraceID{1, 2, 3}, ID: spans.SpanID(id + 1), Parent: 1 << 60,
		Name: "copy to device u[0:n]", Start: 1_800_000_000_000_000_000 + int64(id), End: 1_800_000_000_000_900_000 + int64(id),
		Attributes: []spans.Attribute{
			spans.String(spans.KeyOperation, "transfer_to_device"),
			spans.Int(spans.KeySrcDevice, -1), spans.Int(spans.KeyDestDevice, 0),
			spans.Address(spans.KeySrcAddress, 0x7ffd12345670), spans.Address(spans.KeyDestAddress, 0x55d0c0ffee00),
			spans.Int(spans.KeyBytes, 128), spans.Int(spans.KeyTargetID, 70001), spans.Int(spans.KeyHostOpID, 350004),
			spans.Int(spans.KeyAllocationID, 70001), spans.String(spans.KeyVariable, "u[0:n]"),
			spans.String(spans.KeyFunction, "main"), spans.String(spans.KeyFile, "/home/user/jacobi.c"),
			spans.Int(spans.KeyLine, 42), spans.Int(spans.KeyThread, 31337),
		},
		Links: []spans.Link{{Trace: spans.TraceID{1, 2, 3}, Span: 7}},
	}
}

// drawText favours the lengths at which a protobuf length takes one more byte.
func drawText(t *rapid.T) string {
	padding := rapid.OneOf(rapid.Just(0), rapid.IntRange(0, 140)).Draw(t, "padding")
	return strings.Repeat("x", padding) + rapid.StringN(0, 12, -1).Draw(t, "text")
}

func drawAttributes(t *rapid.T) []spans.Attribute {
	attributes := make([]spans.Attribute, rapid.IntRange(0, 8).Draw(t, "attributes"))
	for i := range attributes {
		key, bits := fmt.Sprint(i, drawText(t)), rapid.Uint64().Draw(t, "bits")
		number := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.Inf(1), math.Inf(-1), math.NaN()})).Draw(t, "number")
		attributes[i] = rapid.SampledFrom([]spans.Attribute{
			spans.String(key, drawText(t)), spans.Int(key, int64(bits)), spans.Int(key, -int64(bits)), spans.True(key),
			spans.Double(key, number), spans.Address(key, bits), spans.ID(key, bits), spans.List(key, drawText(t)+",omp.bytes"),
		}).Draw(t, "attribute")
	}
	return attributes
}

func drawSpan(t *rapid.T) (*spans.Span, config.Limits) {
	id := rapid.Custom(func(t *rapid.T) spans.SpanID { return spans.SpanID(rapid.Uint64Min(1).Draw(t, "id")) })
	span := &spans.Span{
		Trace: spans.TraceID(rapid.SliceOfN(rapid.ByteMin(1), 16, 16).Draw(t, "trace")), ID: id.Draw(t, "span"),
		Name: drawText(t), Error: drawText(t), Attributes: drawAttributes(t),
		Start: rapid.Int64Min(1).Draw(t, "start"), End: rapid.Int64Min(1).Draw(t, "end"),
	}
	if rapid.Bool().Draw(t, "has parent") {
		span.Parent, span.RemoteParent = id.Draw(t, "parent"), rapid.Bool().Draw(t, "remote")
		span.TraceState = rapid.SampledFrom([]string{"", `vendor=a"b`}).Draw(t, "state")
	}
	for range rapid.IntRange(0, 3).Draw(t, "links") {
		span.Links = append(span.Links, spans.Link{Trace: span.Trace, Span: id.Draw(t, "link"), Attributes: drawAttributes(t)})
	}
	limits := defaultLimits()
	if rapid.Bool().Draw(t, "limited") {
		limits.Attributes = rapid.IntRange(0, 8).Draw(t, "count")
		limits.ValueLength = rapid.IntRange(0, 20).Draw(t, "length")
	}
	return span, limits
}

// reference makes spans through the OTel SDK, and keeps what its OTLP exporter would upload.
type reference struct {
	next     *spans.Span
	uploaded []*tracepb.ResourceSpans
}

func (r *reference) Start(context.Context) error { return nil }
func (r *reference) Stop(context.Context) error  { return nil }
func (r *reference) UploadTraces(_ context.Context, uploaded []*tracepb.ResourceSpans) error {
	r.uploaded = uploaded
	return nil
}

func (r *reference) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	return trace.TraceID(r.next.Trace), r.NewSpanID(ctx, trace.TraceID{})
}

func (r *reference) NewSpanID(context.Context, trace.TraceID) trace.SpanID { return sdkID(r.next.ID) }

func sdkID(id spans.SpanID) (out trace.SpanID) {
	binary.BigEndian.PutUint64(out[:], uint64(id))
	return out
}

func sdkAttributes(attributes []spans.Attribute) (out []attribute.KeyValue) {
	for _, a := range attributes {
		out = append(out, map[spans.ValueType]attribute.KeyValue{
			spans.StringValue:  attribute.String(a.Key, a.Text),
			spans.IntValue:     attribute.Int64(a.Key, int64(a.Bits)),
			spans.BoolValue:    attribute.Bool(a.Key, a.Bits == 1),
			spans.DoubleValue:  attribute.Float64(a.Key, math.Float64frombits(a.Bits)),
			spans.AddressValue: attribute.String(a.Key, fmt.Sprintf("%#x", a.Bits)),
			spans.IDValue:      attribute.String(a.Key, fmt.Sprintf("%016x", a.Bits)),
			spans.ListValue:    attribute.StringSlice(a.Key, strings.Split(a.Text, ",")),
		}[a.Type])
	}
	return out
}

func throughSDK(span *spans.Span, limits config.Limits) *tracepb.Span {
	r := &reference{next: span}
	provider := sdktrace.NewTracerProvider(sdktrace.WithIDGenerator(r), sdktrace.WithSampler(sdktrace.AlwaysSample()),
		sdktrace.WithSyncer(otlptrace.NewUnstarted(r)), sdktrace.WithRawSpanLimits(sdktrace.SpanLimits{
			AttributeValueLengthLimit: limits.ValueLength, AttributeCountLimit: limits.Attributes,
			LinkCountLimit: limits.Links, AttributePerLinkCountLimit: limits.LinkAttributes,
		}))
	sampled := func(id spans.SpanID) trace.SpanContext {
		return trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID(span.Trace), SpanID: sdkID(id), TraceFlags: trace.FlagsSampled})
	}
	ctx := context.Background()
	if span.Parent != 0 {
		state, _ := trace.ParseTraceState(span.TraceState)
		ctx = trace.ContextWithSpanContext(ctx, sampled(span.Parent).WithRemote(span.RemoteParent).WithTraceState(state))
	}
	_, made := provider.Tracer(spans.ScopeName).Start(ctx, span.Name, trace.WithTimestamp(time.Unix(0, span.Start)))
	made.SetAttributes(sdkAttributes(span.Attributes)...)
	for _, link := range span.Links {
		made.AddLink(trace.Link{SpanContext: sampled(link.Span), Attributes: sdkAttributes(link.Attributes)})
	}
	if span.Error != "" {
		made.SetStatus(codes.Error, span.Error)
	}
	made.End(trace.WithTimestamp(time.Unix(0, span.End)))
	return r.uploaded[0].GetScopeSpans()[0].GetSpans()[0]
}

type fataler interface{ Fatalf(string, ...any) }

func decodeSpan(t fataler, encoded []byte) *tracepb.Span {
	var scope tracepb.ScopeSpans
	if err := proto.Unmarshal(encoded, &scope); err != nil || len(scope.GetSpans()) != 1 {
		t.Fatalf("%d spans, error %v", len(scope.GetSpans()), err)
	}
	return scope.GetSpans()[0]
}

// requireEqual takes an empty status for none, as OTLP does.
func requireEqual(t fataler, want, got *tracepb.Span) {
	for _, span := range []*tracepb.Span{want, got} {
		if span.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_UNSET {
			span.Status = nil
		}
	}
	if !proto.Equal(want, got) {
		t.Fatalf("spans differ (-want +got):\n%s", cmp.Diff(want, got, protocmp.Transform()))
	}
}

func TestEncodedSpanEqualsTheSDKs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span, limits := drawSpan(t)
		if limits != defaultLimits() {
			span.Links = nil // the specification shortens their values too, but Go's SDK does not
		}
		requireEqual(t, throughSDK(span, limits), decodeSpan(t, appendSpan(nil, span, &limits)))
	})
}

func throughJSON(t fataler, encoded []byte) *tracepb.Span {
	w := newLineWriter(nil, "v1")
	w.convert(encoded)
	traces, err := (&ptrace.JSONUnmarshaler{DisallowUnknownFields: true}).UnmarshalTraces(w.text)
	if err != nil || !json.Valid(w.text) || bytes.Count(w.text, []byte("\n")) != 1 || len(w.text) >= 1<<20 {
		t.Fatalf("error %v in %d bytes: %.2000s", err, len(w.text), w.text)
	}
	again, _ := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
	var data tracepb.TracesData
	if err := proto.Unmarshal(again, &data); err != nil {
		t.Fatalf("%v", err)
	}
	return data.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans()[0]
}

func TestTheCollectorsParserReadsTheSameSpanFromJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span, limits := drawSpan(t)
		limits.Links, limits.LinkAttributes = rapid.IntRange(0, 3).Draw(t, "links"), rapid.IntRange(0, 8).Draw(t, "per link")
		encoded := appendSpan(nil, span, &limits)
		requireEqual(t, decodeSpan(t, encoded), throughJSON(t, encoded))
	})
}

func TestEveryByteSurvivesJSONAtEveryPlace(t *testing.T) {
	for c := range rune(0x100) {
		for place := range 18 {
			want := strings.Repeat("a", place) + string(c) + strings.Repeat("b", 17-place)
			var got string
			if err := json.Unmarshal(append(appendEscaped([]byte{'"'}, []byte(want)), '"'), &got); err != nil || got != want {
				t.Fatalf("%q came back as %q, error %v", want, got, err)
			}
		}
	}
}

func TestLinksPastTheLimitsAreCounted(t *testing.T) {
	span := transferSpan(0)
	span.DroppedLinks, span.DroppedAttributes = 10, 20
	span.Links = []spans.Link{{Span: 1, Attributes: span.Attributes}, {Span: 2}, {Span: 3}}
	got := decodeSpan(t, appendSpan(nil, span, &config.Limits{Attributes: 4, Links: 1, LinkAttributes: 5, ValueLength: 100}))
	link := got.GetLinks()[0]
	counts := []uint32{got.GetDroppedAttributesCount(), got.GetDroppedLinksCount(), link.GetDroppedAttributesCount(), uint32(len(link.GetAttributes()))}
	if diff := cmp.Diff([]uint32{30, 12, 9, 5}, counts); diff != "" {
		t.Error(diff)
	}
}

func TestHugeSpanIsCutDownToFitALine(t *testing.T) {
	span, limits := transferSpan(0), defaultLimits()
	span.Name = strings.Repeat("\x01", 1<<20)
	for i := range 100 {
		span.Attributes = append(span.Attributes, spans.String(fmt.Sprint(i), span.Name[:50_000]))
	}
	got := throughJSON(t, appendSpan(nil, span, &limits))
	if len(got.GetAttributes()) != 114 || got.GetAttributes()[0].GetValue().GetStringValue() != "transfer_to_device" {
		t.Errorf("short attributes were lost: %d are left", len(got.GetAttributes()))
	}
}

func BenchmarkEncode(b *testing.B) {
	span, limits := transferSpan(0), defaultLimits()
	var encoded []byte
	for b.Loop() {
		if encoded = appendSpan(encoded, span, &limits); len(encoded) > batchBytes {
			encoded = encoded[:0]
		}
	}
}

func BenchmarkJSON(b *testing.B) {
	limits := defaultLimits()
	encoded, w := appendSpan(nil, transferSpan(0), &limits), newLineWriter(nil, "")
	for b.Loop() {
		w.convert(encoded)
	}
}

// BenchmarkJSONThroughPdata is what BenchmarkJSON replaces.
func BenchmarkJSONThroughPdata(b *testing.B) {
	limits := defaultLimits()
	scope := &tracepb.ScopeSpans{}
	scope.ProtoReflect().SetUnknown(appendSpan(nil, transferSpan(0), &limits))
	encoded, _ := proto.Marshal(&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{ScopeSpans: []*tracepb.ScopeSpans{scope}}}})
	for b.Loop() {
		traces, _ := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(encoded)
		if _, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces); err != nil {
			b.Fatal(err)
		}
	}
}
