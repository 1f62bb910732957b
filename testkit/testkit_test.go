package testkit_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

func TestReceiverTakesTheOfficialClientsAfterARestart(t *testing.T) {
	clients := map[string]func() otlptrace.Client{
		testkit.GRPC:         func() otlptrace.Client { return otlptracegrpc.NewClient() },
		testkit.HTTPProtobuf: func() otlptrace.Client { return otlptracehttp.NewClient() },
	}
	copyOf := func(more ...attribute.KeyValue) tracetest.SpanStub {
		return tracetest.SpanStub{Attributes: append(more, attribute.String(spans.KeyOperation, "copy"), attribute.Int(spans.KeyBytes, 300))}
	}
	for protocol, newClient := range clients {
		t.Run(protocol, func(t *testing.T) {
			collector := testkit.StartReceiver(t, testkit.ReceiverOptions{MutualTLS: true})
			collector.Stop()
			if err := collector.Start(); err != nil {
				t.Fatal(err)
			}
			for _, setting := range append(collector.Env(protocol), "OTEL_EXPORTER_OTLP_COMPRESSION=gzip", "OTEL_EXPORTER_OTLP_HEADERS=tenant=a") {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			exporter, err := otlptrace.New(t.Context(), newClient())
			if err != nil {
				t.Fatal(err)
			}
			batch := tracetest.SpanStubs{copyOf(), copyOf(attribute.Int(spans.KeyFoldedCount, 9))}
			if err := exporter.ExportSpans(t.Context(), batch.Snapshots()); err != nil {
				t.Fatal(err)
			}
			for _, totals := range []testkit.Totals{collector.Totals(), collector.Spans().Totals()} {
				if diff := cmp.Diff(testkit.Totals{"copy": {Count: 10, Bytes: 600}}, totals); diff != "" {
					t.Error(diff)
				}
			}
			if got := collector.Requests()[0]; got.Protocol != protocol || got.Compression != "gzip" || got.Header.Get("tenant") != "a" {
				t.Errorf("request %+v", got)
			}
		})
	}
}

func TestEveryRuleCanFail(t *testing.T) {
	trace, other := strings.Repeat("a", 32), strings.Repeat("b", 32)
	const root, child, absent = "0000000000000001", "0000000000000002", "0000000000000003"
	for want, spoil := range map[string]func(*testkit.Span){
		"":                     func(*testkit.Span) {},
		"ids are not valid":    func(s *testkit.Span) { s.ID = "0000000000000000" },
		"more than once":       func(s *testkit.Span) { s.ID, s.Parent = root, "" },
		"parent never arrived": func(s *testkit.Span) { s.Parent = absent },
		"links to a span":      func(s *testkit.Span) { s.Links = []testkit.Link{{Trace: trace, ID: absent}} },
		"ends before":          func(s *testkit.Span) { s.Start = 1 },
		"address is null":      func(s *testkit.Span) { s.Attributes = testkit.Attributes{spans.KeySrcAddress: "0x0"} },
		"resource lacks":       func(s *testkit.Span) { s.Resource = nil },
		"too large":            func(s *testkit.Span) { s.Size = 5_000_001 },
		"several traces":       func(s *testkit.Span) { s.Trace, s.Parent = other, "" },
	} {
		region := testkit.Span{
			Trace: trace, ID: root,
			Attributes: testkit.Attributes{spans.KeyTargetID: int64(1)},
			Resource:   testkit.Attributes{"service.name": "a", "host.name": "b", "process.pid": int64(1)},
		}
		operation := region
		operation.ID, operation.Parent = child, root
		spoil(&operation)
		faults := testkit.Rules{}.Faults(testkit.Spans{region, operation})
		if found := slices.ContainsFunc(faults, func(fault string) bool { return strings.Contains(fault, want) }); found != (want != "") {
			t.Errorf("want a fault with %q, got %q", want, faults)
		}
	}
}
