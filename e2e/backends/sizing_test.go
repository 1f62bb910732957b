package backends

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/omptel/omptel/testkit"
)

// The program's half second stands for the module file's interval, so that Prometheus cuts its
// chunks and blocks as in a real week.
const (
	sites                    = 100
	realInterval, interval   = 500 * time.Millisecond, 5 * time.Minute
	intervals                = 76 // fill two blocks, and close them
	week, ranksInWeek, block = 168 * time.Hour, 1000, 2 * time.Hour
)

// TestSizing measures one rank, each of whose sites allocates, copies, launches, copies back and frees.
func TestSizing(t *testing.T) {
	if os.Getenv("OMPTEL_TEST_SIZING") == "" {
		t.Skip("it takes a minute: set OMPTEL_TEST_SIZING=1")
	}
	if !slices.Contains(siteSettings(t), fmt.Sprint("OTEL_METRIC_EXPORT_INTERVAL=", interval.Milliseconds())) {
		t.Fatal("the module file has another interval")
	}
	source := filepath.Join(t.TempDir(), "sites.c")
	testkit.Must(t, os.WriteFile(source, fmt.Appendf(nil, `#include <omp.h>
#include <omptel.h>
int main(void) {
  static double field[1000];
  for (double end = omp_get_wtime() + %v; omp_get_wtime() < end;) {
    omptel_step();
%s  }
}`, (intervals*realInterval).Seconds(), strings.Repeat("#pragma omp target map(tofrom : field)\nfield[0]++;\n", sites)), 0o600))

	jaeger := newJaeger(t)
	jaegerData := t.TempDir()
	jaeger.env = append(jaeger.env, "DATA_DIR="+jaegerData)
	prometheus, data := startPrometheus(t, "config.yaml", "rule_files: [rules.yaml]", "") // they would write at today's time
	file := filepath.Join(t.TempDir(), "spans.jsonl")
	program := testkit.Compile(t, source)
	result := testkit.Command(t, program).Traced().Env(siteSettings(t)...).Env(
		"OMPTEL_FILE="+file, "OMPTEL_RUN_ID="+strings.Repeat("f", 32),
		"OTEL_RESOURCE_ATTRIBUTES=hpc.job.id=1234567,mpi.rank=999", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+jaeger.start().grpc,
		"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT="+slowMotion(t, prometheus), "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=http/protobuf",
		fmt.Sprint("OTEL_METRIC_EXPORT_INTERVAL=", realInterval.Milliseconds())).MustRun()
	if result.Stderr != "" {
		t.Fatalf("the run had trouble: %v", result)
	}
	var blocks []string
	testkit.Eventually(t, "two blocks", func() bool {
		blocks, _ = filepath.Glob(filepath.Join(data, "*[A-Z0-9]", "meta.json"))
		return len(blocks) >= 2
	})
	jaeger.stop(syscall.SIGTERM)
	var meta struct{ Stats struct{ NumSeries float64 } }
	text, err := os.ReadFile(blocks[1])
	testkit.Must(t, errors.Join(err, json.Unmarshal(text, &meta)))
	series, blockBytes, logBytes := meta.Stats.NumSeries, diskOf(t, filepath.Dir(blocks[1])), diskOf(t, filepath.Join(data, "wal"))
	spanBytes := diskOf(t, jaegerData) / float64(len(testkit.ReadFiles(t, file)))

	// The allowances of package spans, used to the full: the first spans, outliers, and 11 rounds of
	// six sums and a finding for each site.
	spans := 10_000 + 5100 + 0.008*week.Seconds() + 11*7*sites
	// Prometheus removes whole blocks, and holds up to two more that it has yet to write.
	recentBlocks := float64(12*time.Hour/block) + 3
	// Up to two series for each of a rank's and two for each rank, of samples that do not compress.
	archived := 2 * (series + ranksInWeek) * 16 * float64(week/(2*time.Minute))
	inJaeger, recent := ranksInWeek*spans*spanBytes, ranksInWeek*(recentBlocks*blockBytes+logBytes)
	t.Logf("a rank: %.0f series, %.0f bytes a block, %.0f of log; %.0f spans a week of %.0f bytes", series, blockBytes, logBytes, spans, spanBytes)
	t.Logf("a week: Jaeger %.1f GB, recent metrics %.1f GB, archive %.1f GB", inJaeger/1e9, recent/1e9, archived/1e9)
	if inJaeger+recent+archived >= 40e9 {
		t.Error("that is not under 40 GB")
	}
}

func diskOf(t *testing.T, dir string) (bytes float64) {
	testkit.Must(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() { // some files are sparse
			bytes += float64(min(info.Size(), info.Sys().(*syscall.Stat_t).Blocks*512))
		}
		return err
	}))
	return bytes
}

// slowMotion returns the URL of a proxy to Prometheus that stretches each realInterval to an
// interval, and keeps the jitter as it is.
func slowMotion(t *testing.T, prometheus *server) string {
	var start time.Time
	origin := time.Now().Add(-24 * time.Hour).Truncate(block)
	stretch := func(stamp pcommon.Timestamp) pcommon.Timestamp {
		elapsed := stamp.AsTime().Sub(start)
		const factor = int64(interval / realInterval)
		return pcommon.NewTimestampFromTime(origin.Add(time.Duration(int64(elapsed.Truncate(realInterval))*factor) + elapsed%realInterval))
	}
	restamp := func(p interface {
		StartTimestamp() pcommon.Timestamp
		Timestamp() pcommon.Timestamp
		SetStartTimestamp(pcommon.Timestamp)
		SetTimestamp(pcommon.Timestamp)
	}) {
		if start.IsZero() {
			start = p.StartTimestamp().AsTime()
		}
		p.SetStartTimestamp(stretch(p.StartTimestamp()))
		p.SetTimestamp(stretch(p.Timestamp()))
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		metrics, err := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(body)
		if err != nil {
			t.Error(err)
			return
		}
		for _, metric := range metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
			switch metric.Type() {
			case pmetric.MetricTypeSum:
				for _, p := range metric.Sum().DataPoints().All() {
					restamp(p)
				}
			case pmetric.MetricTypeHistogram:
				for _, p := range metric.Histogram().DataPoints().All() {
					restamp(p)
				}
			default:
				for _, p := range metric.ExponentialHistogram().DataPoints().All() {
					restamp(p)
				}
			}
		}
		body, _ = (&pmetric.ProtoMarshaler{}).MarshalMetrics(metrics)
		response, err := http.Post(prometheus.web+"/api/v1/otlp/v1/metrics", "application/x-protobuf", bytes.NewReader(body))
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			t.Errorf("Prometheus answered %v, %v", response, err)
		}
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}
