package backends

import (
	"regexp"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/omptel/omptel/testkit"
)

func checkForwarded(t *testing.T, backend *testkit.Receiver, sent testkit.Spans) {
	t.Helper()
	got := backend.WaitFor(t, "every span", func(all testkit.Spans) bool { return len(all.Unique()) >= len(sent) })
	byID := cmpopts.SortSlices(func(a, b testkit.Span) bool { return a.Trace+a.ID < b.Trace+b.ID })
	if diff := cmp.Diff(sent, got.Unique(), byID); diff != "" {
		t.Errorf("the spans (-sent +forwarded):\n%s", diff)
	}
}

func TestGatewayQueueSurvivesAKill(t *testing.T) {
	backend := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	backend.Stop()
	gateway := newGateway(t, backend.Endpoint(testkit.GRPC)).start()
	sent := testkit.ReadFiles(t, traceJacobi(t, 100, "OTEL_EXPORTER_OTLP_ENDPOINT="+gateway.grpc))

	if metrics := gateway.get("/metrics"); !regexp.MustCompile(`(?m)^otelcol_exporter_queue_size\{.*\} [1-9]`).Match(metrics) {
		t.Errorf("the metrics show no backlog:\n%s", metrics)
	}

	gateway.stop(syscall.SIGKILL)
	testkit.Must(t, backend.Start())
	gateway.start()
	checkForwarded(t, backend, sent)
}

func TestGatewayUsesTLSForAnHTTPSBackend(t *testing.T) {
	backend := testkit.StartReceiver(t, testkit.ReceiverOptions{TLS: true})
	gateway := newGateway(t, backend.Endpoint(testkit.GRPC))
	gateway.env = append(gateway.env, "SSL_CERT_FILE="+backend.Certificates.Authority)
	checkForwarded(t, backend, testkit.ReadFiles(t, traceJacobi(t, 100, "OTEL_EXPORTER_OTLP_ENDPOINT="+gateway.start().grpc)))
}

func TestCollectorReadsTraceFiles(t *testing.T) {
	// Enough sweeps for several times the collector's longest line, 1 MiB.
	file := traceJacobi(t, 3000)
	backend := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	newCollector(t, "testdata/read-files.yaml", "TRACE_FILE="+file, "BACKEND_ENDPOINT="+backend.Endpoint(testkit.GRPC)).start()
	checkForwarded(t, backend, testkit.ReadFiles(t, file))
}
