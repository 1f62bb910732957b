package main

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"github.com/omptel/omptel/testkit"
)

// arenaBytes holds the largest run's requests.
const arenaBytes = 320 << 20

// receiver is an OTLP/gRPC server that only keeps what it gets, to be read once the clock has
// stopped. A real collector has cores of its own; decoding here would take the program's.
type receiver struct {
	endpoint string
	metrics  atomic.Int64 // requests, which are not kept

	mutex    sync.Mutex
	arena    []byte
	requests [][]byte
}

func startReceiver() *receiver {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	// The arena is written once, so that no run pays for its pages.
	r := &receiver{endpoint: "http://" + listener.Addr().String(), arena: bytes.Repeat([]byte{1}, arenaBytes)[:0]}
	server := grpc.NewServer(grpc.ForceServerCodecV2(r))
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "opentelemetry.proto.collector.trace.v1.TraceService",
		Methods: []grpc.MethodDesc{{
			MethodName: "Export",
			Handler: func(_ any, _ context.Context, read func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
				return struct{}{}, read(nil)
			},
		}},
	}, nil)
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "opentelemetry.proto.collector.metrics.v1.MetricsService",
		Methods: []grpc.MethodDesc{{
			MethodName: "Export",
			Handler: func(any, context.Context, func(any) error, grpc.UnaryServerInterceptor) (any, error) {
				r.metrics.Add(1)
				return struct{}{}, nil
			},
		}},
	}, nil)
	go func() { check(server.Serve(listener)) }()
	return r
}

// Name, Marshal and Unmarshal make the receiver its own codec. An empty reply accepts all spans.
func (*receiver) Name() string                         { return "proto" }
func (*receiver) Marshal(any) (mem.BufferSlice, error) { return nil, nil }

func (r *receiver) Unmarshal(request mem.BufferSlice, _ any) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	start := len(r.arena)
	for _, piece := range request {
		r.arena = append(r.arena, piece.ReadOnlyData()...)
	}
	r.requests = append(r.requests, r.arena[start:])
	return nil
}

// take returns what has arrived, which stays valid until more does.
func (r *receiver) take() received {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	requests := r.requests
	r.arena, r.requests = r.arena[:0], nil
	return requests
}

// received is one run's requests.
type received [][]byte

func (r received) totals() (totals testkit.Totals, spans int) {
	totals = testkit.Totals{}
	for _, request := range r {
		spans += totals.AddRequest(request)
	}
	return totals, spans
}

func (r received) spans() (all testkit.Spans) {
	for _, request := range r {
		all = append(all, must(testkit.Decode(request))...)
	}
	return all
}
