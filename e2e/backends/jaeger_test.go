package backends

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/omptel/omptel/testkit"
)

// jaegerTrace is a trace as Jaeger's UI fetches it.
type jaegerTrace struct {
	Warnings []string
	Spans    []struct {
		SpanID, OperationName string
		Warnings              []string
		References            []struct{ RefType, SpanID string }
	}
}

// node is a span's place in its trace.
type node struct {
	Name, Parent string
	Links        []string
}

// checkStored waits until Jaeger has the one trace that was sent, and requires the same tree and no warning.
func checkStored(t *testing.T, jaeger *server, sent testkit.Spans) map[string]node {
	t.Helper()
	want := map[string]node{}
	for _, span := range sent {
		n := node{Name: span.Name, Parent: span.Parent}
		for _, link := range span.Links {
			n.Links = append(n.Links, link.ID)
		}
		want[span.ID] = n
	}

	var answer struct{ Data []jaegerTrace }
	testkit.Eventually(t, "Jaeger to have the whole trace", func() bool {
		body := jaeger.get("/api/traces/" + sent[0].Trace)
		if body == nil {
			return false
		}
		answer.Data = nil
		testkit.Must(t, json.Unmarshal(body, &answer))
		return len(answer.Data[0].Spans) >= len(sent)
	})

	got := map[string]node{}
	warnings := answer.Data[0].Warnings
	for _, span := range answer.Data[0].Spans {
		warnings = append(warnings, span.Warnings...)
		n := node{Name: span.OperationName}
		for _, reference := range span.References {
			if reference.RefType == "CHILD_OF" {
				n.Parent = reference.SpanID
			} else {
				n.Links = append(n.Links, reference.SpanID)
			}
		}
		got[span.SpanID] = n
	}
	if len(warnings) > 0 {
		t.Errorf("Jaeger warns: %q", warnings)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the tree (-sent +stored):\n%s", diff)
	}
	return got
}

// outline counts the spans at each path from the root, with line numbers left out.
func outline(tree map[string]node) map[string]int {
	counts := map[string]int{}
	for n := range maps.Values(tree) {
		var path []string
		for ok := true; ok; n, ok = tree[n.Parent] {
			path = append(path, strings.TrimRight(n.Name, "0123456789"))
		}
		slices.Reverse(path)
		counts[strings.Join(path, " > ")]++
	}
	return counts
}

func TestJacobiReachesJaegerThroughTheGateway(t *testing.T) {
	jaeger := newJaeger(t).start()
	gateway := newGateway(t, jaeger.grpc).start()

	for protocol, endpoint := range map[string]string{testkit.GRPC: gateway.grpc, testkit.HTTPProtobuf: gateway.http, testkit.HTTPJSON: gateway.http} {
		sent := testkit.ReadFiles(t, traceJacobi(t, 100, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_EXPORTER_OTLP_ENDPOINT="+endpoint))
		counts := outline(checkStored(t, jaeger, sent))
		for path, want := range map[string]int{
			"jacobi":                    1,
			"jacobi > target jacobi.c:": 105,
			"jacobi > target jacobi.c: > copy from device step":                5,
			"jacobi > target enter data jacobi.c: > copy to device u[0:cells]": 1,
		} {
			if counts[path] != want {
				t.Errorf("over %s, %q occurs %d times, want %d, in %v", protocol, path, counts[path], want, counts)
			}
		}
	}
}

func TestJaegerFindsAndKeepsTraces(t *testing.T) {
	jaeger := newJaeger(t).start()
	sent := testkit.ReadFiles(t, traceJacobi(t, 100, "OTEL_EXPORTER_OTLP_ENDPOINT="+jaeger.grpc))
	jaeger.stop(syscall.SIGTERM)
	checkStored(t, jaeger.start(), sent)

	found := jaeger.get("/api/traces?service=jacobi&tag=omp.operation:transfer_to_device")
	if !strings.Contains(string(found), sent[0].Trace) {
		t.Errorf("a search by service and attribute gives %.200s", found)
	}
}
