package testkit

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
)

// The values of OTEL_EXPORTER_OTLP_PROTOCOL.
const (
	GRPC         = "grpc"
	HTTPProtobuf = "http/protobuf"
	HTTPJSON     = "http/json"
)

// ReceiverOptions say what kind of receiver to start. The zero value is plaintext on free ports.
type ReceiverOptions struct {
	// TLS serves with a certificate made for the purpose. MutualTLS also demands the client's.
	TLS, MutualTLS bool
	// CountOnly keeps no spans, only Count and Totals, and costs far less.
	CountOnly bool
	// GRPCPort and HTTPPort ask for fixed ports. Starting fails if one is taken.
	GRPCPort, HTTPPort int
}

// Request describes one export request.
type Request struct {
	Protocol string
	// Path is the URL's path, or the gRPC method.
	Path   string
	Header http.Header
	// Compression is "gzip" or empty.
	Compression string
	// Spans and Bytes measure the request, as uncompressed protobuf.
	Spans, Bytes int
	Time         time.Time
}

// Reply is the answer to a request. The zero value accepts it.
type Reply struct {
	// Code, unless OK, refuses the request. Over HTTP it becomes the matching status:
	// Unavailable 503, ResourceExhausted 429, InvalidArgument 400, Unauthenticated 401 and so on.
	Code codes.Code
	// RetryAfter is sent with a refusal, as RetryInfo or Retry-After.
	RetryAfter time.Duration
	// Keep keeps the spans in spite of a refusal, as when a reply is lost.
	Keep bool
	// Rejected answers with a partial success, and drops so many of the request's spans.
	Rejected int
	Message  string
}

// Hook decides the reply to each request. It is called concurrently and may block until its
// context ends, which happens when the client gives up or the receiver stops.
type Hook func(context.Context, Request) Reply

// Hang is a Hook that never answers.
func Hang(ctx context.Context, _ Request) Reply {
	<-ctx.Done()
	return Reply{Code: codes.Unavailable}
}

// Always returns a Hook that gives one reply to every request.
func Always(reply Reply) Hook {
	return func(context.Context, Request) Reply { return reply }
}

// Receiver is an OTLP receiver on loopback, for gRPC and HTTP. Like a real collector it refuses
// requests over 4 MiB. Stop, Start and Close belong to one goroutine; the rest is safe for any.
type Receiver struct {
	// Certificates are the files that a client needs if the receiver uses TLS.
	Certificates Certificates

	options            ReceiverOptions
	grpcPort, httpPort *port
	grpcServer         *grpc.Server
	httpServer         *http.Server
	serving            sync.WaitGroup

	mu       sync.Mutex
	hook     Hook
	requests []Request
	spans    Spans
	points   []Point
	count    int
	totals   Totals
}

// StartReceiver starts a receiver that lasts until the test's end.
func StartReceiver(t testing.TB, options ReceiverOptions) *Receiver {
	t.Helper()
	r, err := NewReceiver(options)
	Must(t, err)
	t.Cleanup(r.Close)
	return r
}

// NewReceiver starts a receiver outside a test. The caller closes it.
func NewReceiver(options ReceiverOptions) (*Receiver, error) {
	options.TLS = options.TLS || options.MutualTLS
	r := &Receiver{options: options, totals: Totals{}}
	var grpcErr, httpErr, tlsErr error
	r.grpcPort, grpcErr = reservePort(options.GRPCPort)
	r.httpPort, httpErr = reservePort(options.HTTPPort)
	if options.TLS {
		r.Certificates, tlsErr = makeCertificates()
	}
	err := errors.Join(grpcErr, httpErr, tlsErr)
	if err == nil {
		err = r.Start()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close stops the receiver for good. What it received stays readable.
func (r *Receiver) Close() {
	r.Stop()
	r.grpcPort.release()
	r.httpPort.release()
	r.Certificates.remove()
}

// Address returns the host and port that serve a protocol.
func (r *Receiver) Address(protocol string) string {
	if protocol == GRPC {
		return r.grpcPort.address
	}
	return r.httpPort.address
}

// Endpoint returns the URL that serves a protocol.
func (r *Receiver) Endpoint(protocol string) string {
	if r.options.TLS {
		return "https://" + r.Address(protocol)
	}
	return "http://" + r.Address(protocol)
}

// Env returns the settings that make omptel send here over a protocol.
func (r *Receiver) Env(protocol string) []string {
	env := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + r.Endpoint(protocol)}
	if protocol != GRPC {
		env = append(env, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol)
	}
	if r.options.TLS {
		env = append(env, "OTEL_EXPORTER_OTLP_CERTIFICATE="+r.Certificates.Authority)
	}
	if r.options.MutualTLS {
		env = append(env,
			"OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE="+r.Certificates.Client,
			"OTEL_EXPORTER_OTLP_CLIENT_KEY="+r.Certificates.ClientKey)
	}
	return env
}

// SetHook changes how requests are answered from now on. With nil all are accepted.
func (r *Receiver) SetHook(hook Hook) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hook = hook
}

// Requests returns every request so far, accepted or not.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Spans returns the spans accepted so far, in order of their start.
func (r *Receiver) Spans() Spans {
	r.mu.Lock()
	defer r.mu.Unlock()
	return byStart(r.spans)
}

// Count returns the number of spans accepted so far.
func (r *Receiver) Count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.count
}

// Totals adds up the spans accepted so far.
func (r *Receiver) Totals() Totals {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.totals)
}

// WaitFor waits until the spans accepted so far satisfy done, and returns them.
func (r *Receiver) WaitFor(t testing.TB, what string, done func(Spans) bool) Spans {
	t.Helper()
	var received Spans
	Eventually(t, what, func() bool {
		received = r.Spans()
		return done(received)
	})
	return received
}

// receive takes a protobuf request from either server.
func (r *Receiver) receive(ctx context.Context, request Request, body []byte) Reply {
	var encoded [][]byte
	if !request.IsMetrics() {
		encoded = encodedSpans(body)
	}
	request.Spans, request.Bytes, request.Time = len(encoded), len(body), time.Now()
	r.mu.Lock()
	r.requests = append(r.requests, request)
	hook := r.hook
	r.mu.Unlock()

	var reply Reply
	if hook != nil {
		reply = hook(ctx, request)
	}
	if reply.Code != codes.OK {
		reply.Message = cmp.Or(reply.Message, "refused by the test")
		if !reply.Keep {
			return reply
		}
	}
	if request.IsMetrics() {
		return r.receiveMetrics(body, reply)
	}
	reply.Rejected = min(reply.Rejected, len(encoded))
	var decoded Spans
	if !r.options.CountOnly {
		all, err := Decode(body)
		if err != nil {
			return Reply{Code: codes.InvalidArgument, Message: err.Error()}
		}
		decoded = all[reply.Rejected:]
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.spans = append(r.spans, decoded...)
	for _, span := range encoded[reply.Rejected:] {
		r.count++
		r.totals.addEncoded(span)
	}
	return reply
}
