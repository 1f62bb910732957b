// Package metrics tests the metrics of real programs.
package metrics

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"
	"google.golang.org/grpc/codes"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

const (
	otlpMetrics = "OTEL_EXPORTER_OTLP_METRICS_"
	rounds      = 5000 // enough to be folded
	targetLine  = 21
)

func work(t *testing.T, rounds int, end string) *testkit.Cmd {
	return testkit.Command(t, testkit.Compile(t, "testdata/work.c"), strconv.Itoa(rounds), end).Traced().
		Env("OTEL_METRICS_EXPORTER=otlp", "OMPTEL_LOG=errors")
}

func receive(t *testing.T) *testkit.Receiver {
	return testkit.StartReceiver(t, testkit.ReceiverOptions{})
}

// total adds up a metric's series that have these attributes, as a back end would.
func total(points []testkit.Point, metric string, attributes ...any) (sum int64) {
	bySeries := map[string]int64{}
	for _, p := range matching(points, metric, attributes...) {
		if series := fmt.Sprint(p.Attributes); p.Delta {
			bySeries[series] += p.Value
		} else {
			bySeries[series] = p.Value
		}
	}
	for _, value := range bySeries {
		sum += value
	}
	return sum
}

func matching(points []testkit.Point, metric string, attributes ...any) []testkit.Point {
	return slices.DeleteFunc(slices.Clone(points), func(p testkit.Point) bool {
		for pair := range slices.Chunk(attributes, 2) {
			if fmt.Sprint(p.Attributes[pair[0].(string)]) != fmt.Sprint(pair[1]) {
				return true
			}
		}
		return p.Metric != metric
	})
}

func checkTotals(t *testing.T, points []testkit.Point, rounds int64) {
	t.Helper()
	for _, operation := range []string{"target", "submit", "transfer_to_device", "transfer_from_device"} {
		expect.Equal(t, operation, total(points, "omp.operation.duration", "omp.operation", operation, "code.line.number", targetLine, "omp.device.num", 0), rounds)
	}
	expect.Equal(t, "bytes", total(points, "omp.operation.io", "omp.operation", "transfer_from_device", "omp.variable", "grid"), 800*rounds)
	expect.Equal(t, "steps", total(points, "omptel.step.duration"), rounds)
	expect.Equal(t, "memory", total(points, "omp.device.memory.usage", "omp.device.num", 0), 4096)
}

func TestTotalsAndExemplars(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		protocol string
		env      []string
		want     pmetric.MetricType
		delta    bool
	}{
		"defaults":    {testkit.GRPC, nil, pmetric.MetricTypeHistogram, false},
		"exponential": {testkit.HTTPProtobuf, []string{otlpMetrics + "DEFAULT_HISTOGRAM_AGGREGATION=base2_exponential_bucket_histogram", "OMPTEL_SPAN_RATE=0"}, pmetric.MetricTypeExponentialHistogram, false},
		"delta":       {testkit.HTTPJSON, []string{otlpMetrics + "TEMPORALITY_PREFERENCE=delta", otlpMetrics + "COMPRESSION=gzip", "OTEL_METRIC_EXPORT_INTERVAL=50"}, pmetric.MetricTypeHistogram, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := receive(t)
			result := work(t, rounds, "exit").Env(r.Env(c.protocol)...).Env(c.env...).Env(otlpMetrics+"HEADERS=x-key=k", "SLURM_JOB_ID=77").MustRun()
			expect.Equal(t, "stderr", result.Stderr, "")
			points, sent := r.Points(), r.Spans()
			checkTotals(t, points, rounds)
			expect.Equal(t, "resource", fmt.Sprint(points[0].Resource), fmt.Sprint(sent[0].Resource))
			expect.Equal(t, "job", points[0].Resource.Text("hpc.job.id"), "77")
			for _, request := range r.Requests() {
				if request.Protocol != c.protocol || request.IsMetrics() != (request.Header.Get("X-Key") == "k") {
					t.Errorf("a request was %+v", request)
				}
			}

			slow := map[string]bool{}
			for _, p := range points {
				if p.Unit == "s" && (p.Type != c.want || p.Delta != c.delta) {
					t.Errorf("a point was %+v", p)
				}
				for _, e := range p.Exemplars {
					span, found := sent.Find(e.Trace, e.Span)
					if !found || span.Operation() != p.Attributes.Text("omp.operation") || float64(span.Duration())/1e9 != e.Seconds {
						t.Errorf("the exemplar of %+v leads to %+v", p, span)
					}
					slow[span.Operation()] = slow[span.Operation()] || e.Seconds >= 0.4
				}
			}
			if !slow["target"] || !slow["submit"] {
				t.Errorf("no exemplar leads to the slow kernel: %v", slow)
			}
		})
	}
}

func TestMetricsAloneOutliveACrash(t *testing.T) {
	t.Parallel()
	r, dir := receive(t), t.TempDir()
	work(t, rounds, "crash").To(r).In(dir).Env("OTEL_TRACES_EXPORTER=none").Run()
	testkit.Eventually(t, "the last export", func() bool { return len(r.Points()) > 0 })
	checkTotals(t, r.Points(), rounds)
	left, _ := os.ReadDir(dir)
	if r.Count() != 0 || len(left) != 0 || slices.ContainsFunc(r.Points(), func(p testkit.Point) bool { return p.Exemplars != nil }) {
		t.Errorf("there are %d spans, the files %v, or exemplars", r.Count(), left)
	}
}

func TestNoMetricsUnlessAsked(t *testing.T) {
	t.Parallel()
	r := receive(t)
	work(t, 1, "exit").To(r).Env("OTEL_METRICS_EXPORTER").MustRun()
	if r.Count() == 0 || slices.ContainsFunc(r.Requests(), testkit.Request.IsMetrics) {
		t.Errorf("the requests were %+v", r.Requests())
	}
}

func TestBadEndpointIsAnError(t *testing.T) {
	t.Parallel()
	r := receive(t)
	expect.Contains(t, work(t, 1, "exit").To(r).Env(otlpMetrics+"ENDPOINT=no url").MustRun().Stderr, "no metrics are sent")
	expect.Equal(t, "regions", len(r.Spans().Operation("target")), 1)
}

func TestOutageCostsOnlyResolution(t *testing.T) {
	t.Parallel()
	r, release := receive(t), filepath.Join(t.TempDir(), "release")
	var refusals atomic.Int64
	r.SetHook(func(_ context.Context, request testkit.Request) testkit.Reply {
		if request.IsMetrics() {
			refusals.Add(1)
			return testkit.Reply{Code: codes.Unavailable}
		}
		return testkit.Reply{}
	})
	p := work(t, rounds, release).To(r).Env(otlpMetrics+"TEMPORALITY_PREFERENCE=delta", "OTEL_METRIC_EXPORT_INTERVAL=20").Start()
	p.WaitForOutput("done")
	testkit.Eventually(t, "retries", func() bool { return refusals.Load() >= 2 })
	r.SetHook(nil)
	testkit.Must(t, os.WriteFile(release, nil, 0o600))
	expect.Equal(t, "stderr", p.Wait().Stderr, "")
	checkTotals(t, r.Points(), rounds)
}

// With an exit timeout of an hour, the test would not end if the program waited. That a receiver which
// hangs gets only a part of the timeout is tested in package exporter.
func TestReceiverThatIsDownCostsNoSpanAndNoWait(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		hook    testkit.Hook
		timeout time.Duration
		want    string
	}{
		"stopped": {nil, time.Hour, "the last metrics were lost: not sent to %s (connection refused)"},
		"hung":    {testkit.Hang, 10 * time.Second, "the last metrics were lost: not sent to %s (no answer in time)"},
		"refuses": {testkit.Always(testkit.Reply{Code: codes.Unauthenticated, Message: "who?"}), time.Hour, "metrics were lost: refused by %s (Unauthenticated: who?)"},
		"Jaeger":  {testkit.Always(testkit.Reply{Code: codes.Unimplemented}), time.Hour, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spans, metrics := receive(t), receive(t)
			if metrics.SetHook(c.hook); c.hook == nil {
				metrics.Stop()
			}
			command := work(t, 5, "exit").To(spans).Env(otlpMetrics+"ENDPOINT="+metrics.Endpoint(testkit.GRPC), "OMPTEL_EXIT_TIMEOUT="+c.timeout.String())
			printed := strings.TrimSpace(strings.TrimPrefix(command.MustRun().Stderr, "omptel:"))
			expect.Equal(t, "stderr", printed, strings.ReplaceAll(c.want, "%s", metrics.Address(testkit.GRPC)))
			expect.Equal(t, "regions", len(spans.Spans().Operation("target")), 5)
		})
	}
}

func TestLostSpansAreAMetric(t *testing.T) {
	t.Parallel()
	spans, metrics, dir := receive(t), receive(t), t.TempDir()
	spans.Stop()
	run := func(env ...string) string {
		return work(t, 5, "exit").To(spans).In(dir).Env(otlpMetrics+"ENDPOINT="+metrics.Endpoint(testkit.GRPC), "OMPTEL_SPOOL=off").Env(env...).MustRun().Stderr
	}
	stderr := run()
	expect.Contains(t, stderr, fmt.Sprintf("omptel: %d spans were lost", total(metrics.Points(), "omptel.lost", "omptel.lost.cause", "spans")))
	if left, _ := os.ReadDir(dir); len(left) != 0 {
		t.Errorf("the folder has %v", left)
	}
	expect.Equal(t, "stderr with the log off", run("OMPTEL_LOG=off"), "")
}
