package exporter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
	"unicode"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/omptel/omptel/awake"
	"github.com/omptel/omptel/config"
)

// verdict is what became of one request.
type verdict int

const (
	accepted    verdict = iota // though perhaps not every span: see outcome.rejected
	busy                       // the collector is there, and may take it later
	unreachable                // there is no connection to wait on
	refused                    // OTLP forbids sending it again unchanged
)

type outcome struct {
	verdict verdict
	// rejected counts the spans of an accepted request that the collector will never take.
	rejected int
	// badRequest says that a refusal may be of this request alone.
	badRequest bool
	// unsupported says that the refusal is of the whole signal.
	unsupported bool
	// pause is how long the collector asked to be left alone.
	pause time.Duration
	// cause is fit for stderr. With an accepted request it is the collector's warning, if any.
	cause string
}

// request holds either signal.
type request struct {
	spans   []*tracepb.ResourceSpans
	metrics *metricdata.ResourceMetrics
}

// transport makes one attempt at a request, and is safe for concurrent use. It has finished with
// the request when upload returns.
type transport interface {
	upload(context.Context, request) outcome
	close()
}

// client is a transport whose messages hold no secret. Retrying is left to its callers, which
// know whether the spans can wait on disk.
type client struct {
	transport
	collector *config.Collector
}

const userAgent = "omptel"

// newClient saves memory if the requests are small.
func newClient(collector *config.Collector, small bool) *client {
	if collector.Protocol != "grpc" {
		return &client{newHTTPTransport(collector), collector}
	}
	t := &grpcTransport{collector: collector, writeBytes: 256 << 10}
	if small {
		t.writeBytes = smallBatchBytes
	}
	_, _ = t.connect() // now, so that a short program need not wait at exit; upload reports any error
	return &client{t, collector}
}

func (c *client) upload(ctx context.Context, r request) outcome {
	if timeout := c.collector.Timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = awake.WithTimeout(ctx, timeout)
		defer cancel()
	}
	result := c.transport.upload(ctx, r)
	if result.cause != "" {
		result.cause = c.presentable(result.cause)
	}
	return result
}

// uploadTraces sends spans that were read from a file.
func (c *client) uploadTraces(ctx context.Context, traces ptrace.Traces) outcome {
	encoded, _ := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces) // it returns no errors
	var resources []*tracepb.ResourceSpans
	for len(encoded) > 0 {
		var fields []byte
		_, _, tagSize := protowire.ConsumeTag(encoded)
		fields, encoded = cutBytes(encoded[tagSize:])
		resource := &tracepb.ResourceSpans{}
		resource.ProtoReflect().SetUnknown(fields)
		resources = append(resources, resource)
	}
	return c.upload(ctx, request{spans: resources})
}

// Try makes one attempt to send spans, and keeps nothing. Its error is one line with no secret.
func Try(ctx context.Context, collector *config.Collector, traces ptrace.Traces) error {
	client := newClient(collector, true)
	defer client.close()
	if result := client.uploadTraces(ctx, traces); result.verdict != accepted || result.rejected > 0 {
		return errors.New(cmp.Or(result.cause, "it rejected the spans"))
	}
	return nil
}

// presentable makes one short line of a server's words, which may repeat our credentials.
func (c *client) presentable(text string) string {
	const shortestSecret, longest = 4, 200
	for _, value := range c.collector.Headers {
		for _, secret := range append([]string{value}, strings.Fields(value)...) {
			if len(secret) >= shortestSecret {
				text = strings.ReplaceAll(text, secret, "***")
			}
		}
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if short := truncate(text, longest); short != text {
		return short + "..."
	}
	return text
}

// partialSuccess reads the OTLP clients' error for it, whose type they do not export.
func partialSuccess(err error) (outcome, bool) {
	message, found := strings.CutPrefix(strings.TrimPrefix(err.Error(), "failed to upload metrics: "), "OTLP partial success: ")
	count := strings.LastIndex(message, " (")
	if !found || count < 0 {
		return outcome{}, false
	}
	result := outcome{cause: message[:count]}
	_, err = fmt.Sscanf(message[count:], " (%d", &result.rejected)
	result.rejected = max(result.rejected, 0)
	return result, err == nil
}

// The causes that have their remedy after the colon.
const (
	notTLS  = "it does not speak TLS: begin the endpoint with http://"
	notGRPC = "it speaks HTTP, not gRPC: check the port, or set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"
	notHTTP = "it does not speak HTTP: check the port, or set OTEL_EXPORTER_OTLP_PROTOCOL=grpc"
	// A gRPC server's greeting may end an HTTP request before it is written, or after.
	hungUpHTTP = "it closed the connection: if it always does, check the port, or set OTEL_EXPORTER_OTLP_PROTOCOL=grpc"
	hungUp     = "it hung up on gRPC: check the port, and whether it needs https:// or OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"
)

// connectionFailure words the usual faults plainly. gRPC gives them only as text.
func connectionFailure(err error) outcome {
	for _, known := range [][2]string{
		{"connection refused", "connection refused"},
		{"no such host", "no such host"},
		{"produced zero addresses", "no such host"},
		{"does not look like a TLS handshake", notTLS},
		{"HTTP response to HTTPS client", notTLS},
		{"server preface: http2: ", notGRPC},
		{"missing selected ALPN", notGRPC},
		{"no application protocol", notGRPC},
		{"malformed HTTP response", notHTTP},
		{"readLoopPeekFailLocked: %!w(<nil>)", notHTTP}, // net/http's words for a server that spoke first
		{"server closed idle connection", hungUpHTTP},
		{"server preface: EOF", hungUp},
		{"connection reset by peer", hungUp},
		{"broken pipe", hungUp},
	} {
		if strings.Contains(err.Error(), known[0]) {
			return outcome{verdict: unreachable, cause: known[1]}
		}
	}
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	return outcome{verdict: unreachable, cause: err.Error()}
}

const noAnswer = "no answer in time"

// backoff is the wait after so many failures in a row. Jitter keeps the ranks of a launch from
// coming back all at once.
func backoff(failures int) time.Duration {
	const first, longest = 100 * time.Millisecond, 5 * time.Second
	wait := min(first<<min(failures-1, 10), longest)
	return wait/2 + rand.N(wait/2)
}
