package metrics

import (
	"encoding/binary"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/totals"
)

// instrument describes a metric. The names are a public interface: see docs/reference.md.
type instrument struct {
	name, unit, description string
	// operationKey is the attribute that holds Labels.Operation.
	operationKey string
}

var (
	instruments = [totals.Quantities]instrument{
		totals.OperationTime:  {"omp.operation.duration", "s", "The time of OpenMP regions and operations.", spans.KeyOperation},
		totals.OperationBytes: {"omp.operation.io", "By", "The bytes that OpenMP operations copied, allocated or freed.", spans.KeyOperation},
		totals.CallTime:       {"mpi.operation.duration", "s", "The time of MPI calls.", spans.KeyMPIOperation},
		totals.CallBytes:      {"mpi.operation.io", "By", "The bytes of MPI calls.", spans.KeyMPIOperation},
		totals.StepTime:       {"omptel.step.duration", "s", "The time of the program's steps.", ""},
	}
	memoryUsage = instrument{"omp.device.memory.usage", "By", "The device memory that OpenMP has allocated.", ""}
	lost        = instrument{"omptel.lost", "{item}", "What omptel could not record or send.", "omptel.lost.cause"}
)

// requestPoints bounds a request, and so the memory that the OTLP client needs to encode it.
const requestPoints = 64

// Reading is a compact copy of the metrics, which another goroutine may use.
type Reading struct {
	options      Options
	time         int64
	series       [totals.Quantities][]point
	memory, lost []point
}

type point struct {
	// labels is nil for the overflow series.
	labels     *totals.Labels
	at         *totals.Location
	since, sum int64
	histogram  *totals.Distribution
}

// Requests yields the metrics in parts, each of which is made only when it is asked for.
func (r *Reading) Requests(yield func([]metricdata.Metrics) bool) {
	var request []metricdata.Metrics
	space := requestPoints
	add := func(of *instrument, points []point) bool {
		for len(points) > 0 {
			taken := min(space, len(points))
			request = append(request, metricdata.Metrics{
				Name: of.name, Unit: of.unit, Description: of.description, Data: r.data(of, points[:taken]),
			})
			if points, space = points[taken:], space-taken; space == 0 {
				if !yield(request) {
					return false
				}
				request, space = nil, requestPoints
			}
		}
		return true
	}
	more := add(&lost, r.lost) && add(&memoryUsage, r.memory)
	for quantity := range r.series {
		more = more && add(&instruments[quantity], r.series[quantity])
	}
	if more && len(request) > 0 {
		yield(request)
	}
}

func (r *Reading) data(of *instrument, points []point) metricdata.Aggregation {
	temporality := metricdata.CumulativeTemporality
	if r.options.Delta && of != &memoryUsage {
		temporality = metricdata.DeltaTemporality
	}
	switch {
	case points[0].histogram == nil:
		sum := metricdata.Sum[int64]{Temporality: temporality, IsMonotonic: of != &memoryUsage}
		for _, p := range points {
			sum.DataPoints = append(sum.DataPoints, metricdata.DataPoint[int64]{
				Attributes: p.attributes(of), StartTime: time.Unix(0, p.since), Time: time.Unix(0, r.time), Value: p.sum,
			})
		}
		return sum
	case r.options.Exponential:
		return metricdata.ExponentialHistogram[float64]{Temporality: temporality, DataPoints: r.exponential(of, points)}
	}
	return metricdata.Histogram[float64]{Temporality: temporality, DataPoints: r.explicit(of, points)}
}

func (r *Reading) explicit(of *instrument, points []point) []metricdata.HistogramDataPoint[float64] {
	var bounds []float64
	for _, bound := range explicitBounds() {
		bounds = append(bounds, seconds(bound))
	}
	data := make([]metricdata.HistogramDataPoint[float64], len(points))
	for i, p := range points {
		data[i] = r.withoutBuckets(of, p)
		data[i].Bounds, data[i].BucketCounts = bounds, make([]uint64, len(bounds)+1)
		copy(data[i].BucketCounts[p.histogram.First:], p.histogram.Counts)
	}
	return data
}

func (r *Reading) exponential(of *instrument, points []point) []metricdata.ExponentialHistogramDataPoint[float64] {
	data := make([]metricdata.ExponentialHistogramDataPoint[float64], len(points))
	for i, p := range points {
		d, first, counts := r.withoutBuckets(of, p), p.histogram.First, p.histogram.Counts
		var zeros uint64
		if first == 0 {
			zeros, first, counts = counts[0], 1, counts[1:]
		}
		for len(counts) > 0 && counts[0] == 0 {
			first, counts = first+1, counts[1:]
		}
		data[i] = metricdata.ExponentialHistogramDataPoint[float64]{
			Attributes: d.Attributes, StartTime: d.StartTime, Time: d.Time,
			Count: d.Count, Sum: d.Sum, Min: d.Min, Max: d.Max, Exemplars: d.Exemplars,
			Scale: scale, ZeroCount: zeros, PositiveBucket: metricdata.ExponentialBucket{Offset: int32(lowestIndex + first - 1), Counts: counts},
		}
	}
	return data
}

func (r *Reading) withoutBuckets(of *instrument, p point) metricdata.HistogramDataPoint[float64] {
	h := p.histogram
	d := metricdata.HistogramDataPoint[float64]{
		Attributes: p.attributes(of), StartTime: time.Unix(0, p.since), Time: time.Unix(0, r.time),
		Sum: seconds(p.sum), Min: metricdata.NewExtrema(seconds(h.Min)), Max: metricdata.NewExtrema(seconds(h.Max)),
	}
	for _, count := range h.Counts {
		d.Count += count
	}
	if e := &h.Exemplar; e.Span != 0 {
		d.Exemplars = []metricdata.Exemplar[float64]{{
			Time: time.Unix(0, e.End), Value: seconds(e.Duration), TraceID: e.Trace[:], SpanID: binary.BigEndian.AppendUint64(nil, e.Span),
		}}
	}
	return d
}

func (p point) attributes(of *instrument) attribute.Set {
	if p.labels == nil {
		return attribute.NewSet(attribute.Bool("otel.metric.overflow", true))
	}
	list := make([]attribute.KeyValue, 0, 5)
	addText := func(key, text string) {
		if text != "" {
			list = append(list, attribute.String(key, text))
		}
	}
	addText(of.operationKey, p.labels.Operation)
	addText(spans.KeyVariable, p.labels.Variable)
	if p.labels.Device != event.NoDevice {
		list = append(list, attribute.Int(spans.KeyDeviceNum, int(p.labels.Device)))
	}
	if at := p.at; at != nil {
		addText(spans.KeyFile, at.File)
		addText(spans.KeyFunction, at.Kernel)
		if at.Line != 0 {
			list = append(list, attribute.Int(spans.KeyLine, at.Line))
		}
		if addText(spans.KeyModule, at.Module); at.Module != "" {
			addText(spans.KeyModuleOffset, fmt.Sprintf("%#x", at.Offset))
		}
	}
	return attribute.NewSet(list...)
}
