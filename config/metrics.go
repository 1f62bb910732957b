package config

import (
	"math"
	"time"
)

// Metrics holds the settings of metrics.
type Metrics struct {
	Collector *Collector
	Interval  time.Duration
	// Delta makes histograms and counters hold one interval each. Memory in use stays cumulative.
	Delta bool
	// Exponential picks the kind of the histograms' buckets.
	Exponential bool
	Exemplars   bool
	// Series is the most that one metric has, with its overflow series.
	Series int
}

func (e *environment) metrics() *Metrics {
	name, endpoint := firstSet(metrics.otlp("ENDPOINT")...)
	fallback := "none" // Jaeger takes no metrics
	if name == metrics.endpoint() {
		fallback = "otlp"
	}
	if !read(e, exporterList(), fallback, "OTEL_METRICS_EXPORTER") {
		return nil
	}
	const explicit, exponential = "explicit_bucket_histogram", "base2_exponential_bucket_histogram"
	interval := wholeNumber(1)
	interval.accepts = "a whole number of milliseconds above 0, such as 60000"
	m := &Metrics{
		Collector: e.collector(metrics, name, endpoint),
		Interval:  time.Duration(min(read(e, interval, "60000", "OTEL_METRIC_EXPORT_INTERVAL"), math.MaxInt32)) * time.Millisecond,
		// The two differ only for asynchronous counters, and there is none.
		Delta:       read(e, oneOf("cumulative", "delta", "lowmemory"), "cumulative", metrics.prefix+"TEMPORALITY_PREFERENCE") != "cumulative",
		Exponential: read(e, oneOf(explicit, exponential), explicit, metrics.prefix+"DEFAULT_HISTOGRAM_AGGREGATION") == exponential,
		Exemplars:   read(e, oneOf("trace_based", "always_on", "always_off"), "trace_based", "OTEL_METRICS_EXEMPLAR_FILTER") != "always_off",
		Series:      read(e, wholeNumber(2), "2000", "OMPTEL_METRIC_SERIES"),
	}
	return m
}
