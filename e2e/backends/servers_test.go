package backends

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/omptel/omptel/testkit"
)

// server is Jaeger or a collector. It keeps its ports and its data when it is started again.
type server struct {
	t              *testing.T
	binary, config string
	env, flags     []string
	// grpc and http are its OTLP endpoints; web serves Jaeger's API or a collector's metrics.
	grpc, http, web string
	process         *testkit.Process
}

// newJaeger and newGateway prepare, and do not start, a server with the configuration in deploy/.
func newJaeger(t *testing.T) *server {
	return newServer(t, "OMPTEL_TEST_JAEGER", filepath.Join(testkit.Root(t), "deploy/jaeger/config.yaml"),
		"UI_CONFIG="+filepath.Join(testkit.Root(t), "deploy/jaeger/ui.json"))
}

func newGateway(t *testing.T, backend string) *server {
	return newCollector(t, filepath.Join(testkit.Root(t), "deploy/gateway/config.yaml"), "BACKEND_ENDPOINT="+backend)
}

// newCollector prepares a collector whose configuration may use the variables of deploy/gateway's.
func newCollector(t *testing.T, config string, env ...string) *server {
	return newServer(t, "OMPTEL_TEST_COLLECTOR", config, env...)
}

func newServer(t *testing.T, variable, config string, env ...string) *server {
	t.Helper()
	binary := os.Getenv(variable)
	if binary == "" {
		testkit.Missing(t, "%s is not set: run `make test-backends`", variable)
	}
	config, err := filepath.Abs(config)
	testkit.Must(t, err)
	ports := freePorts(t, 3)
	const host = "http://127.0.0.1:"
	return &server{
		t: t, binary: binary, config: config,
		grpc: host + ports[0], http: host + ports[1], web: host + ports[2],
		env: append(env, "OTLP_GRPC_PORT="+ports[0], "OTLP_HTTP_PORT="+ports[1],
			"UI_PORT="+ports[2], "METRICS_PORT="+ports[2], "DATA_DIR="+t.TempDir(),
			// Jaeger would otherwise send traces of its own queries to the default port.
			"OTEL_TRACES_SAMPLER=always_off"),
	}
}

func freePorts(t *testing.T, count int) (ports []string) {
	t.Helper()
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Must(t, err)
		defer listener.Close() // Held until all are chosen, so that they differ.
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func (s *server) start() *server {
	s.t.Helper()
	s.process = testkit.Command(s.t, s.binary, append([]string{"--config", s.config}, s.flags...)...).Env(s.env...).Start()
	s.waitForLog("Everything is ready")
	return s
}

func (s *server) waitForLog(text string) {
	s.t.Helper()
	testkit.Eventually(s.t, fmt.Sprintf("%s to log %q", s.binary, text), func() bool {
		if !s.process.Running() {
			s.t.Fatalf("%s ended: %v", s.binary, s.process.Wait())
		}
		return strings.Contains(s.process.Stderr(), text)
	})
}

func (s *server) stop(signal syscall.Signal) {
	s.process.Signal(signal)
	s.process.Wait()
}

// get returns the body at a path of the web port, or nil if that is not found.
func (s *server) get(path string) []byte {
	s.t.Helper()
	response, err := http.Get(s.web + path)
	testkit.Must(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testkit.Must(s.t, err)
	if response.StatusCode == http.StatusNotFound {
		return nil
	}
	if response.StatusCode != http.StatusOK {
		s.t.Fatalf("GET %s: %s: %s", path, response.Status, body)
	}
	return body
}

// traceJacobi runs the example with the given settings, and returns the trace file that it also wrote.
func traceJacobi(t *testing.T, sweeps int, env ...string) string {
	t.Helper()
	jacobi := testkit.Compile(t, filepath.Join(testkit.Root(t), "examples/jacobi/jacobi.c"))
	file := filepath.Join(t.TempDir(), "jacobi.jsonl")
	result := testkit.Command(t, jacobi, "64", strconv.Itoa(sweeps)).Traced().
		Env("OMPTEL_FILE="+file, "OMPTEL_EXIT_TIMEOUT=60s").Env(env...).MustRun()
	if result.Stderr != "" {
		t.Fatalf("the run had trouble: %v", result)
	}
	return file
}
