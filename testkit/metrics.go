package testkit

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"google.golang.org/grpc/codes"
)

const metricsService = "opentelemetry.proto.collector.metrics.v1.MetricsService"

// IsMetrics says that the request holds metrics, not spans.
func (r Request) IsMetrics() bool { return strings.Contains(strings.ToLower(r.Path), "metrics") }

// Point is one data point of a sum or a histogram.
type Point struct {
	Metric, Unit         string
	Type                 pmetric.MetricType
	Delta                bool
	Resource, Attributes Attributes
	Start, Time          pcommon.Timestamp
	// Value is a sum's value, or a histogram's count.
	Value     int64
	Seconds   float64
	Exemplars []Exemplar
}

// Exemplar leads from a point to a span. Its ids are hex.
type Exemplar struct {
	Trace, Span string
	Seconds     float64
}

// Points returns the points accepted so far, in order of arrival.
func (r *Receiver) Points() []Point {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.points)
}

func metricsFromJSON(body []byte) ([]byte, error) {
	metrics, err := (&pmetric.JSONUnmarshaler{}).UnmarshalMetrics(body)
	if err != nil {
		return nil, err
	}
	return (&pmetric.ProtoMarshaler{}).MarshalMetrics(metrics)
}

func (r *Receiver) receiveMetrics(body []byte, reply Reply) Reply {
	metrics, err := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(body)
	if err != nil {
		return Reply{Code: codes.InvalidArgument, Message: err.Error()}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, resource := range metrics.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			for _, metric := range scope.Metrics().All() {
				r.addPoints(resource.Resource().Attributes().AsRaw(), metric)
			}
		}
	}
	return reply
}

type dataPoint interface {
	Attributes() pcommon.Map
	StartTimestamp() pcommon.Timestamp
	Timestamp() pcommon.Timestamp
	Exemplars() pmetric.ExemplarSlice
}

func (r *Receiver) addPoints(resource Attributes, metric pmetric.Metric) {
	add := func(data dataPoint, temporality pmetric.AggregationTemporality, value int64, seconds float64) {
		p := Point{
			Metric: metric.Name(), Unit: metric.Unit(), Type: metric.Type(), Delta: temporality == pmetric.AggregationTemporalityDelta,
			Resource: resource, Attributes: data.Attributes().AsRaw(), Start: data.StartTimestamp(), Time: data.Timestamp(),
			Value: value, Seconds: seconds,
		}
		for _, e := range data.Exemplars().All() {
			p.Exemplars = append(p.Exemplars, Exemplar{e.TraceID().String(), e.SpanID().String(), e.DoubleValue()})
		}
		r.points = append(r.points, p)
	}
	switch metric.Type() {
	case pmetric.MetricTypeSum:
		for _, data := range metric.Sum().DataPoints().All() {
			add(data, metric.Sum().AggregationTemporality(), data.IntValue(), 0)
		}
	case pmetric.MetricTypeHistogram:
		for _, data := range metric.Histogram().DataPoints().All() {
			add(data, metric.Histogram().AggregationTemporality(), int64(data.Count()), data.Sum())
		}
	case pmetric.MetricTypeExponentialHistogram:
		for _, data := range metric.ExponentialHistogram().DataPoints().All() {
			add(data, metric.ExponentialHistogram().AggregationTemporality(), int64(data.Count()), data.Sum())
		}
	default:
	}
}
