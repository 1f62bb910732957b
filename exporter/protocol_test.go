package exporter

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func oneSpan() ptrace.Traces {
	traces := ptrace.NewTraces()
	traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	return traces
}

// webServer speaks HTTP/1 and HTTP/2 in plaintext.
func webServer(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestPortOfTheOtherProtocolIsNamed(t *testing.T) {
	const grpc, protobuf = testkit.GRPC, testkit.HTTPProtobuf
	plain, secure := testkit.StartReceiver(t, testkit.ReceiverOptions{}), testkit.StartReceiver(t, testkit.ReceiverOptions{TLS: true})
	trusting := &tls.Config{InsecureSkipVerify: true}
	for _, c := range []struct {
		collector config.Collector
		want      string
	}{
		{config.Collector{Protocol: grpc, Endpoint: plain.Address(protobuf)}, "PROTOCOL=http/protobuf"},
		{config.Collector{Protocol: grpc, Endpoint: secure.Address(protobuf), TLS: trusting}, notGRPC},
		{config.Collector{Protocol: grpc, Endpoint: webServer(t, http.NotFound)}, notGRPC},
		{config.Collector{Protocol: grpc, Endpoint: secure.Address(grpc)}, hungUp},
		{config.Collector{Protocol: protobuf, Endpoint: secure.Endpoint(grpc), TLS: trusting}, notHTTP},
	} {
		if err := Try(t.Context(), &c.collector, oneSpan()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.collector, err, c.want)
		}
	}
}

func TestHostIsSent(t *testing.T) {
	hosts := make(chan string, 1)
	address := webServer(t, func(_ http.ResponseWriter, request *http.Request) { hosts <- request.Host })
	for protocol, endpoint := range map[string]string{testkit.GRPC: address, testkit.HTTPProtobuf: "http://" + address} {
		_ = Try(t.Context(), &config.Collector{Protocol: protocol, Endpoint: endpoint, Host: "tempo.example"}, oneSpan())
		expect.Equal(t, protocol, <-hosts, "tempo.example")
	}
}
