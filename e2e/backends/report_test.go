package backends

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// checkSameReport requires that another program's copy of a trace gives the report of omptel's own
// file, both alone and beside that file.
func checkSameReport(t *testing.T, own, copied string) {
	t.Helper()
	checkSameReports(t, own, []string{copied}, []string{copied, own})
}

func checkSameReports(t *testing.T, own string, inputs ...[]string) {
	t.Helper()
	report := func(paths ...string) (parsed map[string]any) {
		result := testkit.Command(t, testkit.Omptel(t), append([]string{"report", "--format", "json"}, paths...)...).MustRun()
		testkit.Must(t, json.Unmarshal([]byte(result.Stdout), &parsed))
		return parsed
	}
	want := report(own)
	if operations, _ := want["operations"].(map[string]any); operations["transfer_to_device"] == nil {
		t.Fatalf("the report is empty: %v", want)
	}
	// Jaeger gives a span of no length one nanosecond.
	nearly := cmpopts.EquateApprox(0, 1e-7)
	for _, paths := range inputs {
		if diff := cmp.Diff(want, report(paths...), nearly); diff != "" {
			t.Errorf("report of %q (-want +got):\n%s", paths, diff)
		}
	}
}

// download saves one whole trace from Jaeger in a folder, and returns the file.
func download(t *testing.T, jaeger *server, sent testkit.Spans, dir string) string {
	t.Helper()
	var body []byte
	testkit.Eventually(t, "Jaeger to have the whole trace", func() bool {
		body = jaeger.get("/api/v3/traces/" + sent[0].Trace)
		return bytes.Count(body, []byte(`"startTimeUnixNano"`)) >= len(sent)
	})
	file := filepath.Join(dir, sent[0].Trace+".json")
	testkit.Must(t, os.WriteFile(file, body, 0o600))
	return file
}

func TestReportReadsJaegersDownloads(t *testing.T) {
	jaeger := newJaeger(t).start()
	endpoint := "OTEL_EXPORTER_OTLP_ENDPOINT=" + jaeger.grpc
	own := traceJacobi(t, 40, endpoint)
	checkSameReport(t, own, download(t, jaeger, testkit.ReadFiles(t, own), t.TempDir()))

	own, all := traceJacobi(t, 40, endpoint, "OMPTEL_TRACE_SPANS=64"), t.TempDir()
	for _, trace := range testkit.ReadFiles(t, own).Traces() {
		text := testkit.Command(t, testkit.Omptel(t), "report", download(t, jaeger, trace, all)).MustRun().Stdout
		if !strings.Contains(text, "Partial data") || strings.Contains(text, "Host code") {
			t.Errorf("one trace of several passes for the whole run:\n%s", text)
		}
	}
	checkSameReport(t, own, all)
}

// withoutUIAPI gives an address at which Jaeger has only version 3 of its API, as it does after 2.20.
func withoutUIAPI(t *testing.T, jaeger *server) string {
	target, err := url.Parse(jaeger.web)
	testkit.Must(t, err)
	mux := http.NewServeMux()
	mux.Handle("/api/v3/", httputil.NewSingleHostReverseProxy(target))
	proxy := httptest.NewServer(mux)
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestReportReadsARunFromJaeger(t *testing.T) {
	jaeger := newJaeger(t).start()
	// A run of more traces than Jaeger gives by default shares its first with another run.
	settings := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + jaeger.grpc, "OMPTEL_TRACE_SPANS=64",
		"TRACEPARENT=00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}
	traceJacobi(t, 5, append(settings, "OMPTEL_RUN_ID=run 1")...)
	own := traceJacobi(t, 3500, append(settings, "OMPTEL_RUN_ID=run", "OMPTEL_SPAN_RATE=unlimited")...)
	if traces := len(testkit.ReadFiles(t, own).Traces()); traces <= 100 {
		t.Fatalf("the run has only %d traces", traces)
	}
	checkSameReports(t, own, []string{"--jaeger", jaeger.web + "/", "--run", "run"}, []string{"--jaeger", withoutUIAPI(t, jaeger), "--run", "run"})

	omptel := func(args ...string) testkit.Result { return testkit.Command(t, testkit.Omptel(t), args...).Run() }
	for cause, args := range map[string][]string{
		`there is no run "ru"`:            {jaeger.web, "ru"},
		"404 Not Found; give the address": {jaeger.http, "run"},
		"not its OTLP port":               {jaeger.grpc, "run"},
	} {
		result := omptel("report", "--jaeger", args[0], "--run", args[1])
		expect.Equal(t, "exit status", result.ExitCode, 1)
		expect.Contains(t, result.Stderr, args[0], cause)
	}
}

func TestReportReadsTheCollectorsFile(t *testing.T) {
	copied := filepath.Join(t.TempDir(), "collector.json")
	collector := newCollector(t, "testdata/write-file.yaml", "TRACE_FILE="+copied).start()
	own := traceJacobi(t, 40, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.grpc)
	collector.stop(syscall.SIGTERM)
	checkSameReport(t, own, copied)
}
