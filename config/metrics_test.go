package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestMetricsAreAskedFor(t *testing.T) {
	for env, want := range map[string]string{
		"OTLP_ENDPOINT=http://a:1":                                                                                 "none",
		"OTLP_METRICS_ENDPOINT=http://m:1 OTEL_METRICS_EXPORTER=none":                                              "none",
		"OTLP_METRICS_ENDPOINT=http://m:1 OTLP_ENDPOINT=http://a:1":                                                "m:1 map[]",
		"OTEL_METRICS_EXPORTER=OTLP OTLP_TRACES_ENDPOINT=http://t:1 OTLP_TRACES_HEADERS=a=b":                       "localhost:4317 map[]",
		"OTEL_METRICS_EXPORTER=otlp OTLP_ENDPOINT=http://a:1/x/ OTLP_METRICS_PROTOCOL=http/json OTLP_HEADERS=a=b":  "http://a:1/x/v1/metrics map[a:b]",
		"OTLP_METRICS_ENDPOINT=http://m:1/x OTLP_PROTOCOL=http/protobuf OTLP_HEADERS=a=b OTLP_METRICS_HEADERS=c=d": "http://m:1/x map[c:d]",
	} {
		c, problems := load(t, strings.Fields(env)...)
		got := "none"
		if c.Metrics != nil {
			got = fmt.Sprint(c.Metrics.Collector.Endpoint, " ", c.Metrics.Collector.Headers)
		}
		if got != want || problems != "" {
			t.Errorf("%s: got %s, want %s %s", env, got, want, problems)
		}
	}
}

func TestMetricsAlone(t *testing.T) {
	c, problems := load(t, "OTEL_TRACES_EXPORTER=none", "OTEL_METRICS_EXPORTER=otlp", "OTEL_METRIC_EXPORT_INTERVAL=0",
		"OTLP_METRICS_TEMPORALITY_PREFERENCE=LowMemory", "OTEL_METRIC_EXPORT_TIMEOUT=700")
	got := fmt.Sprint(c.Disabled, c.NoSpans, c.Collector, c.Sampler, c.Metrics.Interval, c.Metrics.Delta, c.Metrics.Collector.Timeout)
	if want := "false true <nil> {0 false} 1m0s true 700ms"; got != want || !strings.HasPrefix(problems, "OTEL_METRIC_EXPORT_INTERVAL") {
		t.Errorf("got %s, want %s; %s", got, want, problems)
	}
}

func TestRateZeroIsNotUnlimited(t *testing.T) {
	for rate, want := range map[string]bool{"0": true, "0.0": true, "unlimited": false, "0.1": false} {
		if c, problems := load(t, "OMPTEL_SPAN_RATE="+rate); c.OutliersOnly != want || problems != "" {
			t.Errorf("%s gave %v %s", rate, c.OutliersOnly, problems)
		}
	}
}

func TestJob(t *testing.T) {
	for env, want := range map[string]Job{
		"SLURM_JOB_ID=7 SLURM_JOB_ACCOUNT=a SLURM_JOB_PARTITION=p FLUX_JOB_ID=f1": {"slurm", "7", "a", "p"},
		"PBS_JOBID=7.head PBS_ACCOUNT=a PBS_QUEUE=q":                              {"pbs", "7.head", "a", "q"},
		"LSB_JOBID=7 LSB_PROJECT_NAME=a LSB_QUEUE=q":                              {"lsf", "7", "a", "q"},
		"FLUX_JOB_ID=f2 FLUX_JOB_ID_PATH=/f1/f2":                                  {"flux", "f1", "", ""},
		"FLUX_JOB_ID=f2":                                                          {"flux", "f2", "", ""},
		"SLURM_JOB_ACCOUNT=a":                                                     {},
	} {
		if c, _ := load(t, strings.Fields(env)...); c.Job != want {
			t.Errorf("%s: got %v, want %v", env, c.Job, want)
		}
	}
}

func TestRankGoesBeforeBothExtensions(t *testing.T) {
	for name, want := range map[string]string{"/a.b/t.jsonl.gz": "/a.b/t.3.jsonl.gz", "/a.b/t.GZ": "/a.b/t.3.GZ", "/t.a.jsonl": "/t.a.3.jsonl"} {
		if c, _ := load(t, "OMPTEL_FILE="+name, "OMPI_COMM_WORLD_RANK=3", "OMPI_COMM_WORLD_SIZE=4"); c.File != want {
			t.Errorf("got %s, want %s", c.File, want)
		}
	}
}
