package exporter

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/totals"
)

const (
	roundRegions = 1250 // about the quarter of a ring at which the reader is woken
	roundSpans   = 6 * roundRegions
)

// stages is the whole way from a ring to a sink.
type stages struct {
	thread shimtest.Thread
	drain  func()
}

func newStages(t testing.TB, sink spans.Sink, rate float64) *stages {
	memory := shimtest.NewMemory(1)
	reader, err := shim.NewReader(memory.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	quiet := func(string) {}
	table, detectors := totals.New(), analysis.New()
	builder := spans.NewBuilder(spans.Options{
		Totals: table,
		Sink:   sink, Notify: quiet, Service: "app", RunID: "run", Size: 1, Traces: func(int) bool { return true },
		SampleRatio: 1, Rate: rate, TraceSpans: 10_000,
	})
	mapper := mapping.New(mapping.Options{Handler: event.Join(detectors, builder), Start: reader.Start(), Nanos: reader.Nanos, Notify: quiet})
	builder.Start(mapper.Process())
	consume := mapper.Consume
	s := &stages{drain: func() { shimtest.Drain(reader, consume) }}
	s.thread = shimtest.Thread{Code: 0x401000, Location: 1, Put: func(record shim.Record, text string) { memory.Put(0, record, text) }}

	s.thread.Put(shim.Record{Kind: shim.RecordThreadBegin, Code: 123456}, "")
	s.thread.Init(0, "generic-64bit")
	s.thread.Put(shimtest.Record(shim.RecordLocation, 0, 0, shim.Label{Address: 1}), ";src/launch.c;main;12;1;;")
	s.thread.Put(shimtest.Record(shim.RecordName, 0, 0, shim.Label{Address: 2}), ";a;src/launch.c;9;10;;")
	return s
}

func (s *stages) fill() {
	const host, device, bytes = 0x7ffd12345670, 0x55d0c0ffee00, 128
	for range roundRegions {
		s.thread.Put(shimtest.Record(shim.RecordItems, 0, 1, shim.Item{Address: host, Bytes: bytes, Name: 2}), "")
		s.thread.MapToFrom(host, device, bytes)
	}
}

// batcher is an Exporter without its router: full batches go straight back to the pool.
type batcher struct {
	*Exporter
	orders chan order
	spans  int
}

func newBatcher() *batcher {
	orders := make(chan order, 1)
	return &batcher{orders: orders, Exporter: &Exporter{
		options: Options{Config: config.Config{Limits: defaultLimits()}}, batchSize: batchBytes,
		orders: orders, buffers: make(bufferPool, 2), ledger: &ledger{},
	}}
}

func (b *batcher) Add(span *spans.Span) {
	b.Exporter.Add(span)
	b.spans++
	if len(b.orders) > 0 {
		b.buffers.put((<-b.orders).batch.encoded)
	}
}

func mallocs() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

// drainWarm returns the time and the allocations of a round that follows others.
func (s *stages) drainWarm() (time.Duration, uint64) {
	s.fill()
	before, start := mallocs(), time.Now()
	s.drain()
	return time.Since(start), mallocs() - before
}

func TestNoAllocationPerSpanFromRingToBatch(t *testing.T) {
	for name, rate := range map[string]float64{"whole": 0, "folded": 1000} {
		sink := newBatcher()
		s := newStages(t, sink, rate)
		for range 5 {
			s.drainWarm()
		}
		before := sink.spans
		// The count is the whole process's, and now and then a table of traces grows.
		const rounds = 3
		fewest := uint64(math.MaxUint64)
		for range rounds {
			_, allocations := s.drainWarm()
			fewest = min(fewest, allocations)
		}
		if fewest != 0 || (rate == 0 && sink.spans-before < rounds*roundSpans) {
			t.Errorf("%s: at least %d allocations a round, for %d spans", name, fewest, sink.spans-before)
		}
	}
}

type recorder []spans.Span

func (r *recorder) Add(span *spans.Span) {
	kept := *span
	kept.Attributes, kept.Links = slices.Clone(span.Attributes), slices.Clone(span.Links)
	*r = append(*r, kept)
}

// sdkBatcher takes the SDK's spans to encoded requests, on the caller's goroutine.
type sdkBatcher struct {
	sdktrace.SpanProcessor
	ended []sdktrace.ReadOnlySpan
}

func (s *sdkBatcher) OnStart(context.Context, sdktrace.ReadWriteSpan) {}
func (s *sdkBatcher) Start(context.Context) error                     { return nil }
func (s *sdkBatcher) Stop(context.Context) error                      { return nil }

func (s *sdkBatcher) OnEnd(span sdktrace.ReadOnlySpan) {
	if s.ended = append(s.ended, span); len(s.ended) == sdktrace.DefaultMaxExportBatchSize {
		if err := otlptrace.NewUnstarted(s).ExportSpans(context.Background(), s.ended); err != nil {
			panic(err)
		}
		s.ended = s.ended[:0]
	}
}

func (s *sdkBatcher) UploadTraces(_ context.Context, batch []*tracepb.ResourceSpans) error {
	_, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: batch})
	return err
}

func replayThroughSDK(tracer trace.Tracer, all []spans.Span) {
	for i := range all {
		span := &all[i]
		inTrace := func(id spans.SpanID) trace.SpanContext {
			return trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID(span.Trace), SpanID: sdkID(id), TraceFlags: trace.FlagsSampled})
		}
		attributes := make([]attribute.KeyValue, len(span.Attributes))
		for j, a := range span.Attributes {
			switch a.Type {
			case spans.IntValue:
				attributes[j] = attribute.Int64(a.Key, int64(a.Bits))
			case spans.AddressValue:
				attributes[j] = attribute.String(a.Key, fmt.Sprintf("%#x", a.Bits))
			default:
				attributes[j] = attribute.String(a.Key, a.Text)
			}
		}
		_, made := tracer.Start(trace.ContextWithSpanContext(context.Background(), inTrace(span.Parent)), span.Name,
			trace.WithTimestamp(time.Unix(0, span.Start)), trace.WithAttributes(attributes...))
		for _, link := range span.Links {
			made.AddLink(trace.Link{SpanContext: inTrace(link.Span)})
		}
		made.End(trace.WithTimestamp(time.Unix(0, span.End)))
	}
}

func BenchmarkRingToBatchAgainstSDK(b *testing.B) {
	var same recorder
	newStages(b, &same, 0).drainWarm()
	tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(&sdkBatcher{})).Tracer(spans.ScopeName)
	s := newStages(b, newBatcher(), 0)
	s.drainWarm()
	s.drainWarm()

	var ours, theirs time.Duration
	var allocations uint64
	for b.Loop() {
		runtime.GC() // the SDK's garbage is not ours to collect
		elapsed, allocated := s.drainWarm()
		ours, allocations = ours+elapsed, allocations+allocated
		start := time.Now()
		replayThroughSDK(tracer, same)
		theirs += time.Since(start)
	}
	count := float64(b.N * roundSpans)
	b.ReportMetric(float64(ours)/count, "ns/span")
	b.ReportMetric(float64(allocations)/count, "allocs/span")
	b.ReportMetric(float64(theirs)/count, "sdk-ns/span")
	b.ReportMetric(float64(theirs)/float64(ours), "times-faster")
}

// BenchmarkRingToBatch is for profiling.
func BenchmarkRingToBatch(b *testing.B) {
	for name, rate := range map[string]float64{"whole": 0, "folded": 1000} {
		b.Run(name, func(b *testing.B) {
			s := newStages(b, newBatcher(), rate)
			var total time.Duration
			for b.Loop() {
				elapsed, _ := s.drainWarm()
				total += elapsed
			}
			b.ReportMetric(float64(total)/float64(b.N*roundSpans), "ns/span")
		})
	}
}
