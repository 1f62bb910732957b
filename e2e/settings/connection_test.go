// Package settings tests each setting on a real offload program and a real OTLP receiver.
package settings

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

const otlp = "OTEL_EXPORTER_OTLP_"

// run traces three regions, and requires that the program is none the worse.
func run(t *testing.T, env ...string) testkit.Result {
	t.Helper()
	result := testkit.Command(t, testkit.Compile(t, "testdata/three_regions.c")).Traced().Env(env...).MustRun()
	if result.Stdout != "3 regions\n" {
		t.Fatal(result)
	}
	return result
}

func requireRegions(t *testing.T, all testkit.Spans, want int) {
	t.Helper()
	if got := len(all.Operation("target")); got != want {
		t.Fatalf("got %d regions, want %d", got, want)
	}
}

// requireStderr requires one line for each text, in order, and no other output.
func requireStderr(t *testing.T, result testkit.Result, texts ...string) {
	t.Helper()
	notices := result.Notices()
	if len(notices) != len(texts) || strings.Count(result.Stderr, "\n") != len(texts) {
		t.Fatalf("want lines with %q, got:\n%s", texts, result.Stderr)
	}
	for i, text := range texts {
		if !strings.Contains(notices[i], text) {
			t.Errorf("%q is not in %q", text, notices[i])
		}
	}
}

func filesIn(t *testing.T, result testkit.Result, pattern string) testkit.Spans {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(result.Dir, pattern))
	return testkit.ReadFiles(t, files...)
}

func eachProtocol(t *testing.T, options testkit.ReceiverOptions, test func(t *testing.T, r *testkit.Receiver, protocol string)) {
	for _, protocol := range []string{testkit.GRPC, testkit.HTTPProtobuf, testkit.HTTPJSON} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			test(t, testkit.StartReceiver(t, options), protocol)
		})
	}
}

func TestProtocolHeadersAndCompression(t *testing.T) {
	t.Parallel()
	eachProtocol(t, testkit.ReceiverOptions{}, func(t *testing.T, r *testkit.Receiver, protocol string) {
		requireStderr(t, run(t, append(r.Env(protocol), otlp+"COMPRESSION=GZip",
			otlp+"HEADERS=x-other=1", otlp+"TRACES_HEADERS=Authorization=Bearer%20a=b, x-tenant = hpc")...))
		requireRegions(t, r.Spans(), 3)
		for _, request := range r.Requests() {
			header := request.Header
			if request.Protocol != protocol || request.Compression != "gzip" ||
				header.Get("Authorization") != "Bearer a=b" || header.Get("X-Tenant") != "hpc" || header.Get("X-Other") != "" {
				t.Errorf("request: %+v", request)
			}
		}
	})
}

func TestBadValuesAreToldOnceAndSecretsNever(t *testing.T) {
	t.Parallel()
	eachProtocol(t, testkit.ReceiverOptions{}, func(t *testing.T, r *testkit.Receiver, protocol string) {
		result := run(t, append(r.Env(protocol), otlp+"COMPRESSION=zip", otlp+"TIMEOUT=10s", otlp+"HEADERS=a=1,Authorization: hunter2",
			"OTEL_TRACES_SAMPLER=sometimes", "OMPTEL_SPAN_RATE=fast")...)
		requireStderr(t, result, otlp+"COMPRESSION", otlp+"TIMEOUT", otlp+"HEADERS: entry 2", "OTEL_TRACES_SAMPLER", "OMPTEL_SPAN_RATE")
		requireRegions(t, r.Spans(), 3)
		if strings.Contains(result.Stderr, "hunter2") {
			t.Error(result.Stderr)
		}
	})
}

func TestDefaultEndpoint(t *testing.T) {
	r, err := testkit.NewReceiver(testkit.ReceiverOptions{GRPCPort: 4317, HTTPPort: 4318})
	if err != nil {
		t.Skipf("the default ports are in use, and not ours to send to: %v", err)
	}
	defer r.Close()
	requireStderr(t, run(t))
	requireStderr(t, run(t, otlp+"PROTOCOL=http/protobuf"))
	requireRegions(t, r.Spans(), 6)

	// Neither a file nor a bad endpoint may lead there.
	requireRegions(t, filesIn(t, run(t, "OMPTEL_FILE=t.jsonl"), "t.jsonl"), 3)
	bad := run(t, otlp+"ENDPOINT=http//localhost")
	requireStderr(t, bad, otlp+"ENDPOINT", "omptel send")
	requireRegions(t, filesIn(t, bad, "omptel-spool/*"), 3)
	requireRegions(t, r.Spans(), 6)
}

func TestEndpointPathsAndPassword(t *testing.T) {
	t.Parallel()
	r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	base := "http://user:hunter2@" + r.Address(testkit.HTTPProtobuf)
	for setting, path := range map[string]string{"ENDPOINT=" + base + "/otlp/": "/otlp/v1/traces", "TRACES_ENDPOINT=" + base + "/in": "/in"} {
		before := len(r.Requests())
		result := run(t, otlp+"TRACES_PROTOCOL=http/protobuf", otlp+"PROTOCOL=grpc", otlp+setting)
		requests := r.Requests()[before:]
		if len(requests) == 0 || requests[0].Path != path || requests[0].Header.Get("Authorization") != "Basic dXNlcjpodW50ZXIy" ||
			strings.Contains(result.Stderr, "hunter2") {
			t.Errorf("%s: %+v\n%s", setting, requests, result.Stderr)
		}
	}
}

func TestEndpointWithoutSchemeIsTLSUnlessInsecure(t *testing.T) {
	t.Parallel()
	r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	endpoint := otlp + "ENDPOINT=" + r.Address(testkit.GRPC)
	requireStderr(t, run(t, endpoint), "begin the endpoint with http://")
	requireRegions(t, r.Spans(), 0)
	requireStderr(t, run(t, endpoint, otlp+"INSECURE=true"))
	requireRegions(t, r.Spans(), 3)
}

func TestWrongPortNamesTheProtocol(t *testing.T) {
	t.Parallel()
	r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	requireStderr(t, run(t, otlp+"ENDPOINT="+r.Endpoint(testkit.HTTPProtobuf)), "PROTOCOL=http/protobuf")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	eachProtocol(t, testkit.ReceiverOptions{TLS: true}, func(t *testing.T, r *testkit.Receiver, protocol string) {
		requireStderr(t, run(t, append(r.Env(protocol), otlp+"CERTIFICATE")...), "unknown authority")
		requireStderr(t, run(t, r.Env(protocol)...))
		requireRegions(t, r.Spans(), 3)
	})
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	eachProtocol(t, testkit.ReceiverOptions{MutualTLS: true}, func(t *testing.T, r *testkit.Receiver, protocol string) {
		anonymous := run(t, append(r.Env(protocol), otlp+"CLIENT_CERTIFICATE", otlp+"CLIENT_KEY")...)
		requireRegions(t, filesIn(t, anonymous, "omptel-spool/*"), 3)
		requireStderr(t, run(t, r.Env(protocol)...))
		requireRegions(t, r.Spans(), 3)
	})
}

func TestCertificateNeverMeansPlaintext(t *testing.T) {
	t.Parallel()
	authority := testkit.StartReceiver(t, testkit.ReceiverOptions{TLS: true}).Certificates.Authority
	eachProtocol(t, testkit.ReceiverOptions{}, func(t *testing.T, r *testkit.Receiver, protocol string) {
		for path, text := range map[string]string{"absent.pem": otlp + "CERTIFICATE", authority: "plaintext"} {
			result := run(t, append(r.Env(protocol), otlp+"CERTIFICATE="+path, "OMPTEL_FILE=t.jsonl")...)
			requireStderr(t, result, text)
			requireRegions(t, filesIn(t, result, "t.jsonl"), 3)
		}
		if len(r.Requests()) > 0 {
			t.Error("spans went in plaintext")
		}
	})
}

func TestTimeoutEndsARequestThatHangs(t *testing.T) {
	t.Parallel()
	eachProtocol(t, testkit.ReceiverOptions{}, func(t *testing.T, r *testkit.Receiver, protocol string) {
		r.SetHook(testkit.Hang)
		program := testkit.Command(t, testkit.Compile(t, "testdata/three_regions.c")).Traced().Env(r.Env(protocol)...).
			Env(otlp+"TIMEOUT=600000", otlp+"TRACES_TIMEOUT=500", "OMPTEL_EXIT_TIMEOUT=80s").Start()
		testkit.Eventually(t, "a first request", func() bool { return len(r.Requests()) > 0 })
		r.SetHook(nil)
		program.Wait()
		requireRegions(t, r.Spans().Unique(), 3)
	})
}

func TestHostHeader(t *testing.T) {
	t.Parallel()
	r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	requireStderr(t, run(t, append(r.Env(testkit.GRPC), otlp+"HEADERS=Host=tempo.example")...))
	if header := r.Requests()[0].Header; header.Get(":authority") != "tempo.example" {
		t.Errorf("header: %v", header)
	}
}

func TestEveryCommandNamesAnEndpointsFault(t *testing.T) {
	t.Parallel()
	r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	dir, http := run(t, "OMPTEL_FILE=t.jsonl").Dir, r.Endpoint(testkit.HTTPProtobuf)
	for cause, env := range map[string][]string{
		"already ends in /v1/traces": {otlp + "ENDPOINT=" + http + "/v1/traces/", otlp + "PROTOCOL=http/protobuf"},
		"PROTOCOL=http/protobuf":     {otlp + "ENDPOINT=" + http + "/v1/traces"},
		"PROTOCOL=grpc":              {otlp + "ENDPOINT=" + r.Endpoint(testkit.GRPC), otlp + "PROTOCOL=http/protobuf"},
	} {
		for _, args := range [][]string{{"run", testkit.Compile(t, "testdata/three_regions.c")}, {"send", "t.jsonl"}, {"doctor"}} {
			if result := testkit.Command(t, testkit.Omptel(t), args...).In(dir).Env(env...).Run(); !strings.Contains(result.Stdout+result.Stderr, cause) {
				t.Errorf("%s does not say %q: %v", args[0], cause, result)
			}
		}
	}
}
