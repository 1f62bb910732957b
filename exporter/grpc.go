package exporter

import (
	"context"
	"errors"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/omptel/omptel/config"
)

// gRPC's own pool has no size between 32 KiB and 1 MiB, and clears a whole buffer for each request.
func init() {
	const framing = 16 << 10
	experimental.SetDefaultBufferPool(mem.NewTieredBufferPool(256, 4<<10, 16<<10, 32<<10, smallBatchBytes+framing, batchBytes+framing))
}

type grpcTransport struct {
	collector  *config.Collector
	writeBytes int

	mutex      sync.Mutex
	connection *grpcConnection
}

type grpcConnection struct {
	*grpc.ClientConn
	spans   otlptrace.Client
	metrics func() (*otlpmetricgrpc.Exporter, error)
}

func (c *grpcConnection) upload(ctx context.Context, r request) error {
	if r.metrics == nil {
		return c.spans.UploadTraces(ctx, r.spans)
	}
	client, err := c.metrics()
	if err != nil {
		return err
	}
	return client.Export(ctx, r.metrics)
}

// unconnectedError is gRPC's reason why a call reached no server.
type unconnectedError string

func (e unconnectedError) Error() string { return string(e) }

// markUnconnected tells a failed connection from a server's own Unavailable. The connection's state
// cannot: gRPC fails the waiting calls before it changes that.
func markUnconnected(ctx context.Context, method string, request, reply any, connection *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	var server peer.Peer
	err := invoke(ctx, method, request, reply, connection, append(options, grpc.Peer(&server))...)
	if failure := status.Convert(err); failure.Code() == codes.Unavailable && server.Addr == nil {
		return unconnectedError(failure.Message())
	}
	return err
}

// connect replaces a connection that has failed. gRPC would fail each call on it at once until
// its own backoff ended, even if the collector were back.
func (t *grpcTransport) connect() (*grpcConnection, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.connection != nil && t.connection.GetState() != connectivity.TransientFailure {
		return t.connection, nil
	}

	security := insecure.NewCredentials()
	if t.collector.TLS != nil {
		security = credentials.NewTLS(t.collector.TLS)
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(security),
		grpc.WithUserAgent(userAgent),
		grpc.WithDisableServiceConfig(), // spares a DNS query before the first request
		grpc.WithWriteBufferSize(t.writeBytes),
		grpc.WithStaticConnWindowSize(64 << 10), // replies are tiny, and gRPC would ping after each to tune this
		grpc.WithUnaryInterceptor(markUnconnected),
	}
	if t.collector.Host != "" {
		options = append(options, grpc.WithAuthority(t.collector.Host))
	}
	if t.collector.Gzip {
		options = append(options, grpc.WithDefaultCallOptions(grpc.UseCompressor(gzip.Name)))
	}
	connection, err := grpc.NewClient(t.collector.Endpoint, options...)
	if err != nil {
		return nil, err
	}
	client := otlptracegrpc.NewClient(
		otlptracegrpc.WithGRPCConn(connection),
		otlptracegrpc.WithHeaders(t.collector.Headers),
		otlptracegrpc.WithTimeout(0), // client.upload has one
		otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{Enabled: false}),
	)
	if err := client.Start(context.Background()); err != nil {
		return nil, errors.Join(err, connection.Close())
	}
	connection.Connect()
	if t.connection != nil {
		go t.connection.Close()
	}
	t.connection = &grpcConnection{connection, client, sync.OnceValues(func() (*otlpmetricgrpc.Exporter, error) {
		return otlpmetricgrpc.New(context.Background(),
			otlpmetricgrpc.WithGRPCConn(connection),
			otlpmetricgrpc.WithHeaders(t.collector.Headers),
			otlpmetricgrpc.WithTimeout(0),
			otlpmetricgrpc.WithRetry(otlpmetricgrpc.RetryConfig{Enabled: false}),
		)
	})}
	return t.connection, nil
}

func (t *grpcTransport) upload(ctx context.Context, r request) outcome {
	connection, err := t.connect()
	if err != nil {
		return connectionFailure(err)
	}
	if err = connection.upload(ctx, r); err == nil {
		return outcome{}
	}
	if result, ok := partialSuccess(err); ok {
		return result
	}
	if unconnected, ok := errors.AsType[unconnectedError](err); ok {
		return connectionFailure(unconnected)
	}

	reply := status.New(codes.Unknown, err.Error())
	// status.FromError would put the OTLP client's words before the server's.
	if carrier := (interface{ GRPCStatus() *status.Status })(nil); errors.As(err, &carrier) {
		reply = carrier.GRPCStatus()
	}
	return judgeStatus(reply)
}

// judgeStatus follows the table under "Failures" in the OTLP specification.
func judgeStatus(reply *status.Status) outcome {
	result := outcome{verdict: refused, cause: reply.Code().String() + ": " + reply.Message(), badRequest: reply.Code() == codes.InvalidArgument}
	result.unsupported = reply.Code() == codes.Unimplemented
	var invited bool
	for _, detail := range reply.Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			invited, result.pause = true, info.GetRetryDelay().AsDuration()
		}
	}
	switch code := reply.Code(); {
	case code == codes.Canceled, code == codes.DeadlineExceeded:
		result.verdict, result.cause = busy, noAnswer
	case code == codes.Aborted, code == codes.OutOfRange, code == codes.Unavailable, code == codes.DataLoss,
		code == codes.ResourceExhausted && invited:
		result.verdict = busy
	case code != codes.Unauthenticated && code != codes.PermissionDenied &&
		(strings.Contains(reply.Message(), "unexpected HTTP status code") || strings.Contains(reply.Message(), "unexpected content-type")):
		result.cause, result.unsupported = notGRPC, false
	}
	return result
}

// close does not wait: gRPC takes seconds to close a connection whose peer has hung.
func (t *grpcTransport) close() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.connection != nil {
		go t.connection.Close()
	}
}
