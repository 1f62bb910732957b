package exporter

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"io"
	"net/http"

	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"

	"github.com/omptel/omptel/config"
)

func newHTTPMetricClient(collector *config.Collector, headers map[string]string, plain http.Client) (*otlpmetrichttp.Exporter, error) {
	compression := otlpmetrichttp.NoCompression
	if collector.Protocol == "http/json" {
		plain.Transport = metricsAsJSON{plain.Transport, collector.Gzip}
	} else if collector.Gzip {
		compression = otlpmetrichttp.GzipCompression
	}
	return otlpmetrichttp.New(context.Background(),
		otlpmetrichttp.WithEndpointURL(collector.Endpoint),
		otlpmetrichttp.WithCompression(compression),
		otlpmetrichttp.WithHeaders(headers),
		otlpmetrichttp.WithRetry(otlpmetrichttp.RetryConfig{Enabled: false}),
		otlpmetrichttp.WithHTTPClient(&plain),
	)
}

// metricsAsJSON translates requests, since the OTLP client for metrics speaks only protobuf.
type metricsAsJSON struct {
	next http.RoundTripper
	gzip bool
}

func (t metricsAsJSON) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	body, readErr := io.ReadAll(request.Body)
	metrics, decodeErr := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(body)
	body, encodeErr := (&pmetric.JSONMarshaler{}).MarshalMetrics(metrics)
	if err := cmp.Or(readErr, decodeErr, encodeErr); err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Content-Type", "application/json")
	if t.gzip {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, _ = writer.Write(body) // a buffer takes everything
		_ = writer.Close()
		body = packed.Bytes()
		request.Header.Set("Content-Encoding", "gzip")
	}
	request.Body, request.ContentLength, request.GetBody = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	return t.next.RoundTrip(request)
}
