package testkit

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"net/http"
	"syscall"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	_ "google.golang.org/grpc/encoding/gzip" // lets the server take compressed requests
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
)

const maxRequestBytes = 4 << 20

// port is a socket that is bound and never listens. While the receiver is stopped it refuses
// connections, and keeps the kernel from giving the number to another test.
type port struct {
	socket  int
	address string
}

func reservePort(number int) (*port, error) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	p := &port{socket: socket}
	if err := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return p, err
	}
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: number}); err != nil {
		return p, fmt.Errorf("port %d: %w", number, err)
	}
	bound, err := syscall.Getsockname(socket)
	if bound, ok := bound.(*syscall.SockaddrInet4); ok {
		p.address = fmt.Sprintf("127.0.0.1:%d", bound.Port)
	}
	return p, err
}

func (p *port) release() {
	if p != nil && p.socket >= 0 {
		_ = syscall.Close(p.socket)
		p.socket = -1
	}
}

// Start serves again after Stop, on the same ports.
func (r *Receiver) Start() error {
	grpcListener, err := net.Listen("tcp", r.grpcPort.address)
	if err != nil {
		return err
	}
	httpListener, err := net.Listen("tcp", r.httpPort.address)
	if err != nil {
		_ = grpcListener.Close()
		return err
	}
	options := []grpc.ServerOption{grpc.MaxRecvMsgSize(maxRequestBytes), grpc.WaitForHandlers(true)}
	if r.options.TLS {
		config := r.Certificates.serverConfig(r.options.MutualTLS)
		options = append(options, grpc.Creds(credentials.NewTLS(config)))
		httpListener = tls.NewListener(httpListener, config)
	}
	grpcServer := grpc.NewServer(options...)
	for _, service := range []string{collectorpb.TraceService_ServiceDesc.ServiceName, metricsService} {
		grpcServer.RegisterService(&grpc.ServiceDesc{
			ServiceName: service, Methods: []grpc.MethodDesc{{MethodName: "Export", Handler: r.serveGRPC}},
		}, nil)
	}
	httpServer := &http.Server{
		Handler:           http.HandlerFunc(r.serveHTTP),
		ReadHeaderTimeout: Patience,
		ErrorLog:          log.New(io.Discard, "", 0), // tests make handshakes fail on purpose
	}
	r.grpcServer, r.httpServer = grpcServer, httpServer
	r.serving.Go(func() { _ = grpcServer.Serve(grpcListener) })
	r.serving.Go(func() { _ = httpServer.Serve(httpListener) })
	return nil
}

// Stop cuts every connection, as a collector's crash does, and refuses new ones.
func (r *Receiver) Stop() {
	if r.grpcServer != nil {
		r.grpcServer.Stop()
		_ = r.httpServer.Close()
		r.serving.Wait()
	}
}

func (r *Receiver) serveGRPC(_ any, ctx context.Context, read func(any) error, _ grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC fixes the order
	var undecoded emptypb.Empty // keeps the request's bytes as unknown fields
	if err := read(&undecoded); err != nil {
		return nil, err
	}
	request := Request{Protocol: GRPC, Header: http.Header{}}
	request.Path, _ = grpc.Method(ctx)
	if stream, ok := grpc.ServerTransportStreamFromContext(ctx).(interface{ RecvCompress() string }); ok {
		request.Compression = stream.RecvCompress()
	}
	incoming, _ := metadata.FromIncomingContext(ctx)
	for name, values := range incoming {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	reply := r.receive(ctx, request, undecoded.ProtoReflect().GetUnknown())
	if reply.Code == codes.OK {
		return reply.response(), nil
	}
	refusal := status.New(reply.Code, reply.Message)
	if reply.RetryAfter > 0 {
		refusal, _ = refusal.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(reply.RetryAfter)})
	}
	return nil, refusal.Err()
}

func (r *Receiver) serveHTTP(w http.ResponseWriter, incoming *http.Request) {
	request := Request{
		Protocol:    HTTPProtobuf,
		Path:        incoming.URL.Path,
		Header:      incoming.Header,
		Compression: incoming.Header.Get("Content-Encoding"),
	}
	contentType, marshal := incoming.Header.Get("Content-Type"), proto.Marshal
	body, err := readBody(w, incoming)
	if err == nil && contentType == "application/json" {
		request.Protocol, marshal = HTTPJSON, protojson.Marshal
		if request.IsMetrics() {
			body, err = metricsFromJSON(body)
		} else {
			body, err = protobufFromJSON(body)
		}
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reply := r.receive(incoming.Context(), request, body)
	var answer proto.Message = reply.response()
	if reply.Code != codes.OK {
		answer = status.New(reply.Code, reply.Message).Proto()
	}
	if reply.RetryAfter > 0 {
		w.Header().Set("Retry-After", fmt.Sprint(math.Ceil(reply.RetryAfter.Seconds())))
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(runtime.HTTPStatusFromCode(reply.Code))
	encoded, _ := marshal(answer)
	_, _ = w.Write(encoded) // the client may have gone
}

func readBody(w http.ResponseWriter, request *http.Request) ([]byte, error) {
	body := request.Body
	if request.Header.Get("Content-Encoding") == "gzip" {
		var err error
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(http.MaxBytesReader(w, body, maxRequestBytes))
}

func (reply Reply) response() *collectorpb.ExportTraceServiceResponse {
	if reply.Rejected == 0 && reply.Message == "" {
		return &collectorpb.ExportTraceServiceResponse{}
	}
	return &collectorpb.ExportTraceServiceResponse{
		PartialSuccess: &collectorpb.ExportTracePartialSuccess{RejectedSpans: int64(reply.Rejected), ErrorMessage: reply.Message},
	}
}
