package backends

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/omptel/omptel/internal/testkit"
)

// checkSameReport requires that another program's copy of a trace gives the report of omptel's own
// file, both alone and beside that file.
func checkSameReport(t *testing.T, own, copied string) {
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
	for _, paths := range [][]string{{copied}, {copied, own}} {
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

func TestReportReadsTheCollectorsFile(t *testing.T) {
	copied := filepath.Join(t.TempDir(), "collector.json")
	collector := newCollector(t, "testdata/write-file.yaml", "TRACE_FILE="+copied).start()
	own := traceJacobi(t, 40, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.grpc)
	collector.stop(syscall.SIGTERM)
	checkSameReport(t, own, copied)
}
