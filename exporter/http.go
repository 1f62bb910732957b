package exporter

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/omptel/omptel/config"
)

type httpTransport struct {
	client      otlptrace.Client
	metrics     func() (*otlpmetrichttp.Exporter, error)
	connections *http.Transport
	json        bool
	host        string
}

func newHTTPTransport(collector *config.Collector) *httpTransport {
	t := &httpTransport{
		connections: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			TLSClientConfig:     collector.TLS,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: maxUploads,
			IdleConnTimeout:     90 * time.Second,
		},
		json: collector.Protocol == "http/json",
		host: collector.Host,
	}
	headers := map[string]string{"user-agent": userAgent}
	maps.Copy(headers, collector.Headers)
	encoding, compression := otlptracehttp.EncodingProtobuf, otlptracehttp.NoCompression
	if t.json {
		encoding = otlptracehttp.EncodingJSON
	}
	if collector.Gzip {
		compression = otlptracehttp.GzipCompression
	}
	plain := &http.Client{
		Transport: t,
		// A redirect could lead to plaintext, or turn the POST into a GET that succeeds.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	// Every option is given, so that nothing is left of what the client reads from the environment.
	t.client = otlptracehttp.NewClient(
		otlptracehttp.WithEndpointURL(collector.Endpoint),
		otlptracehttp.WithEncoding(encoding),
		otlptracehttp.WithCompression(compression),
		otlptracehttp.WithHeaders(headers),
		otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: false}),
		otlptracehttp.WithHTTPClient(plain),
	)
	t.metrics = sync.OnceValues(func() (*otlpmetrichttp.Exporter, error) { return newHTTPMetricClient(collector, headers, *plain) })
	return t
}

// httpReply is what the OTLP client does not pass on. It travels in the request's context.
type httpReply struct {
	code   int
	header http.Header
}

type httpReplyKey struct{}

// RoundTrip sets the host, which net/http does not take from a header, and notes the reply.
func (t *httpTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.host != "" {
		request = request.Clone(request.Context())
		request.Host = t.host
	}
	response, err := t.connections.RoundTrip(request)
	if reply, ok := request.Context().Value(httpReplyKey{}).(*httpReply); ok && err == nil {
		*reply = httpReply{response.StatusCode, response.Header}
	}
	return response, err
}

func (t *httpTransport) upload(ctx context.Context, r request) outcome {
	if r.metrics != nil {
		client, err := t.metrics()
		if err != nil {
			return outcome{verdict: refused, cause: err.Error()}
		}
		return exchange(ctx, func(ctx context.Context) error { return client.Export(ctx, r.metrics) })
	}
	if t.json {
		// Spans that are already encoded ride as unknown fields, which JSON would drop.
		decoded := &tracepb.TracesData{}
		encoded, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: r.spans})
		if err = errors.Join(err, proto.Unmarshal(encoded, decoded)); err != nil {
			return outcome{verdict: refused, cause: err.Error()}
		}
		r.spans = decoded.GetResourceSpans()
	}
	return exchange(ctx, func(ctx context.Context) error { return t.client.UploadTraces(ctx, r.spans) })
}

func exchange(ctx context.Context, send func(context.Context) error) outcome {
	var reply httpReply
	err := send(context.WithValue(ctx, httpReplyKey{}, &reply))
	switch {
	case reply.code != 0:
		return reply.judge(err)
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return outcome{verdict: busy, cause: noAnswer}
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return outcome{verdict: busy, cause: hungUpHTTP}
	case errors.Is(err, net.ErrClosed):
		return outcome{verdict: unreachable, cause: hungUpHTTP}
	}
	return connectionFailure(err)
}

// judge follows "Retryable Response Codes" in the OTLP specification.
func (r httpReply) judge(err error) outcome {
	cause := "HTTP " + strconv.Itoa(r.code) + " " + http.StatusText(r.code)
	switch {
	case r.code == http.StatusTooManyRequests, r.code == http.StatusBadGateway,
		r.code == http.StatusServiceUnavailable, r.code == http.StatusGatewayTimeout:
		return outcome{verdict: busy, cause: cause, pause: retryAfter(r.header.Get("Retry-After"))}
	case strings.HasPrefix(r.header.Get("Content-Type"), "application/grpc"):
		return outcome{verdict: refused, cause: notHTTP}
	case r.code >= http.StatusMultipleChoices:
		return outcome{verdict: refused, cause: cause, badRequest: r.code == http.StatusBadRequest, unsupported: r.code == http.StatusNotFound}
	case strings.HasPrefix(r.header.Get("Content-Type"), "text/html"):
		// Jaeger's UI, like many a login page, answers 200 to anything.
		return outcome{verdict: refused, cause: "it answers with a web page, so it is no OTLP receiver"}
	case err != nil:
		if result, ok := partialSuccess(err); ok {
			return result
		}
	}
	return outcome{}
}

func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return 0
}

func (t *httpTransport) close() { t.connections.CloseIdleConnections() }
