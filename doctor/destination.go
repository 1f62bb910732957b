package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/exporter"
	"github.com/omptel/omptel/spans"
)

const (
	// testService keeps test spans apart from those of real runs.
	testService = "omptel-doctor"
	// collectorPatience holds even where the settings put no bound on a request.
	collectorPatience = 30 * time.Second
)

func (e *examination) checkFolders() {
	if file := e.Settings.File; file != "" {
		if err := canWrite(file, false); err != nil {
			e.report(Finding{Failure, "file", fmt.Sprintf("%s cannot be written: %v", file, err), "set OMPTEL_FILE to a file in a folder of yours"})
		} else {
			e.report(Finding{OK, "file", file + " can be written", ""})
		}
	}
	if err := canWrite(e.Settings.SpoolDir, true); err != nil && e.Settings.Collector != nil && !e.Settings.NoSpool {
		e.report(Finding{Warning, "spool", fmt.Sprintf("spans that cannot be sent would be lost, as %s cannot be written: %v", e.Settings.SpoolDir, err),
			"set OMPTEL_SPOOL_DIR to a folder of yours"})
	}
}

// canWrite asks about the nearest folder that exists, since the sidecar makes the rest.
func canWrite(path string, isFolder bool) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist) && path != filepath.Dir(path):
		return canWrite(filepath.Dir(path), true)
	case err != nil:
		return errors.Unwrap(err)
	case isFolder && !info.IsDir():
		return unix.ENOTDIR
	case !isFolder && info.IsDir():
		return unix.EISDIR
	}
	return unix.Access(path, unix.W_OK)
}

func (e *examination) checkCollector(ctx context.Context) {
	const topic = "collector"
	collector := e.Settings.Collector
	switch {
	case collector == nil && e.Settings.File == "" && !e.Settings.Disabled && !e.Settings.NoSpans:
		e.report(Finding{Failure, topic, "its settings are not valid, so spans would only be spooled", "correct the variable named above"})
		return
	case collector == nil:
		e.report(Finding{Note, topic, "none is used, so no spans are sent over the network", ""})
		return
	}
	ctx, cancel := context.WithTimeout(ctx, collectorPatience)
	defer cancel()
	way := fmt.Sprintf("%s (%s, plaintext)", collector.Endpoint, collector.Protocol)
	if collector.TLS != nil {
		way = fmt.Sprintf("%s (%s, TLS)", collector.Endpoint, collector.Protocol)
	}
	traces, id := testSpan()
	if err := exporter.Try(ctx, collector, traces); err != nil {
		cause, fix := remedyFor(err.Error())
		e.report(Finding{Failure, topic, fmt.Sprintf("%s did not take a test span: %s", way, cause), fix})
		return
	}
	e.report(Finding{OK, topic, fmt.Sprintf("%s took a test span: service %s, trace %s", way, testService, id), ""})
}

func testSpan() (ptrace.Traces, pcommon.TraceID) {
	var trace pcommon.TraceID
	_, _ = rand.Read(trace[:]) // it never fails
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", testService)
	scope := resource.ScopeSpans().AppendEmpty()
	scope.Scope().SetName(spans.ScopeName)
	span := scope.Spans().AppendEmpty()
	span.SetName("omptel doctor")
	span.SetKind(ptrace.SpanKindInternal)
	span.SetTraceID(trace)
	span.SetSpanID(pcommon.SpanID(trace[8:]))
	now := time.Now()
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(now.Add(-time.Millisecond)))
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(now))
	return traces, trace
}

func remedyFor(failure string) (cause, fix string) {
	// For a mix-up of protocols the exporter's own words have the remedy.
	if cause, fix, both := strings.Cut(failure, ": "); both && strings.HasPrefix(cause, "it ") {
		return cause, fix
	}
	for _, known := range []struct{ signs, fix string }{
		{"connection refused|no such host", "start a collector or correct OTEL_EXPORTER_OTLP_ENDPOINT; with no collector, set OMPTEL_FILE"},
		{"certificate required", "set OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY"},
		{"certificate", "set OTEL_EXPORTER_OTLP_CERTIFICATE to the collector's authority, and use the host name in its certificate"},
		{"Unauthenticated|PermissionDenied|HTTP 401|HTTP 403", "put the collector's credentials in OTEL_EXPORTER_OTLP_HEADERS"},
		{"no answer in time", "check the address, and any firewall or proxy; where compute nodes have no network, set OMPTEL_FILE"},
	} {
		for sign := range strings.SplitSeq(known.signs, "|") {
			if strings.Contains(failure, sign) {
				return failure, known.fix
			}
		}
	}
	return failure, "read the collector's log, and check that the port serves OTLP in this protocol " +
		"(usually 4317 for grpc, 4318 for http/protobuf) and whether it needs https://"
}

func (e *examination) checkMetrics(ctx context.Context) {
	const topic = "metrics"
	if e.Settings.Metrics == nil {
		return
	}
	receiver := e.Settings.Metrics.Collector
	ctx, cancel := context.WithTimeout(ctx, collectorPatience)
	defer cancel()
	if err := exporter.TryMetrics(ctx, receiver); err != nil {
		e.report(Finding{Warning, topic, fmt.Sprintf("%s did not take metrics: %v", receiver.Endpoint, err),
			"set OTEL_EXPORTER_OTLP_METRICS_ENDPOINT, or OTEL_METRICS_EXPORTER=none"})
		return
	}
	e.report(Finding{OK, topic, receiver.Endpoint + " takes metrics", ""})
}
