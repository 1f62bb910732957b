package metrics

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit/expect"
	"github.com/omptel/omptel/totals"
)

type rig struct {
	*Metrics
	table  *totals.Table
	sites  map[int]*event.Site
	region event.Region
}

func newRig(options Options) *rig {
	r := &rig{Metrics: New(options), table: totals.New(), sites: map[int]*event.Site{}}
	r.table.Histograms, r.region = r.Histograms, event.Region{Kind: event.Target, Scope: &event.Scope{}}
	return r
}

func (r *rig) run(line int, duration int64) {
	if r.sites[line] == nil {
		r.sites[line] = &event.Site{File: "a.c", Line: line}
	}
	r.region.Site, r.region.Start, r.region.End = r.sites[line], 1, 1+duration
	r.table.AddRegion(r.table.OfRegion(&r.region), &r.region, true)
}

// byLine reads explicit histograms. The overflow series is line 0.
func (r *rig) byLine(t *testing.T, last bool) map[int]metricdata.HistogramDataPoint[float64] {
	points := map[int]metricdata.HistogramDataPoint[float64]{}
	for request := range r.Read(State{Last: last}).Requests {
		for _, metric := range request {
			for _, p := range metric.Data.(metricdata.Histogram[float64]).DataPoints {
				line, _ := p.Attributes.Value(spans.KeyLine)
				if overflow, _ := p.Attributes.Value("otel.metric.overflow"); overflow.AsBool() != (line.AsInt64() == 0) {
					t.Errorf("a series has %v", p.Attributes)
				}
				points[int(line.AsInt64())] = p
			}
		}
	}
	return points
}

// durations has each bound with its neighbours, and values of every size.
func durations(bounds []int64) []int64 {
	random, all := rand.New(rand.NewPCG(1, 2)), []int64{0}
	for _, bound := range bounds {
		if bound < 1e13 { // where a float's error is far below a nanosecond
			all = append(all, max(bound-1, 0), bound, bound+1)
		}
	}
	for range 20_000 {
		all = append(all, int64(math.Exp2(43*random.Float64())))
	}
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

func TestExplicitBucketsIncludeTheirUpperBound(t *testing.T) {
	r, all := newRig(Options{Series: 10}), durations(explicitBounds())
	var sum int64
	for _, duration := range all {
		r.run(1, duration)
		sum += duration
	}
	p := r.byLine(t, false)[1]
	want := make([]uint64, len(p.Bounds)+1)
	for _, duration := range all {
		index, _ := slices.BinarySearch(p.Bounds, float64(duration)/1e9)
		want[index]++
	}
	slowest, _ := p.Max.Value()
	if !slices.Equal(p.BucketCounts, want) || p.Sum != float64(sum)/1e9 || slowest != float64(slices.Max(all))/1e9 {
		t.Errorf("got %+v, want the counts %v", p, want)
	}
}

func TestExponentialBucketsFollowTheSpecification(t *testing.T) {
	r, want := newRig(Options{Series: 10, Exponential: true}), map[int]uint64{}
	var zeros uint64
	for _, duration := range durations(exponentialBounds()) {
		r.run(1, duration)
		if duration == 0 {
			zeros++
			continue
		}
		fraction, exponent := math.Frexp(float64(duration) / 1e9)
		want[exponent<<scale+int(math.Ceil(math.Log2(fraction)*(1<<scale)))-1]++
	}
	p := slices.Collect(r.Read(State{}).Requests)[0][0].Data.(metricdata.ExponentialHistogram[float64]).DataPoints[0]
	expect.Equal(t, "zeros", p.ZeroCount, zeros)
	for i, count := range p.PositiveBucket.Counts {
		index := int(p.PositiveBucket.Offset) + i
		expect.Equal(t, "a bucket", [2]int{index, int(count)}, [2]int{index, int(want[index])})
		delete(want, index)
	}
	expect.Equal(t, "buckets left out", len(want), 0)
}

func TestCostliestSitesKeepTheirSeries(t *testing.T) {
	const limit, sites, latecomer = 401, 5000, 9999
	for _, delta := range []bool{false, true} {
		r, counts, events := newRig(Options{Series: limit, Delta: delta}), map[int]uint64{}, uint64(0)
		for interval := range 5 {
			for line := 1; line <= sites; line++ { // the cheapest come first
				r.run(line, int64(line))
				events++
			}
			if interval >= 2 {
				r.run(latecomer, 1e6)
				events++
			}
			var sum uint64
			for line, p := range r.byLine(t, interval == 4) {
				if delta {
					p.Count += counts[line]
				}
				if p.Count < counts[line] {
					t.Errorf("line %d fell from %d to %d", line, counts[line], p.Count)
				}
				counts[line], sum = p.Count, sum+p.Count
			}
			expect.Equal(t, "events", sum, events)
		}
		expect.Equal(t, "series", len(counts), limit)
		expect.Equal(t, "the costliest, the latecomer, the cheapest", [3]uint64{counts[sites], counts[latecomer], counts[1]}, [3]uint64{5, 3, 0})
	}
}

type discard struct{}

func (discard) Add(*spans.Span) {}

func targetSpan(id, duration int64) *spans.Span {
	return &spans.Span{ID: spans.SpanID(id), End: duration, Attributes: []spans.Attribute{
		spans.String(spans.KeyOperation, "target"), spans.Int(spans.KeyDeviceNum, 0), spans.String(spans.KeyFile, "a.c"), spans.Int(spans.KeyLine, 1),
	}}
}

func TestExemplarIsTheIntervalsSlowestSpan(t *testing.T) {
	r := newRig(Options{Series: 10})
	sink := r.Tap(discard{})
	for _, slowest := range []int64{9000, 2000} {
		for i := range int64(2 * maxExamined) {
			duration := 100 + i%7
			if i == 2*maxExamined-5 {
				duration = slowest
			}
			r.run(1, duration)
			sink.Add(targetSpan(duration, duration))
		}
		e := r.byLine(t, false)[1].Exemplars[0]
		expect.Equal(t, "seconds", e.Value, float64(slowest)/1e9)
		expect.Equal(t, "span", int64(e.SpanID[6])<<8|int64(e.SpanID[7]), slowest)
	}
	r.run(1, 1e9)
	folded := targetSpan(1, 1e9)
	folded.Attributes = append(folded.Attributes, spans.Int(spans.KeyFoldedCount, 1))
	sink.Add(folded)
	expect.Equal(t, "exemplars of what was folded", len(r.byLine(t, false)[1].Exemplars), 0)
}

func TestEventsAllocateNothing(t *testing.T) {
	r, span := newRig(Options{Series: 10, Exponential: true}), targetSpan(1, 5)
	r.region.Operations = []event.Operation{{Class: event.Class{Kind: event.ToDevice, Name: "a"}, Bytes: 8, HasBytes: true}}
	sink := r.Tap(discard{})
	expect.Equal(t, "allocations", testing.AllocsPerRun(10, func() {
		for duration := range int64(1000) {
			r.run(1, duration*duration)
			sink.Add(span)
		}
	}), 0)
}

func TestUsualDurationsOfOperationsLandInTheirBuckets(t *testing.T) {
	r, random := newRig(Options{Series: 10, Delta: true}), rand.New(rand.NewPCG(3, 4))
	r.region.Operations = []event.Operation{{Class: event.Class{Kind: event.ToDevice, Name: "a"}, Bytes: 8, HasBytes: true}}
	bounds := explicitBounds()
	for range 3 {
		want, sum := make([]uint64, len(bounds)+1), int64(0)
		for _, usual := range []int64{1000, 3, 30_000, 1e12} {
			for range 1000 {
				duration := usual - 2 + random.Int64N(5)
				if random.IntN(10) == 0 {
					duration *= 5
				}
				index, _ := slices.BinarySearch(bounds, duration)
				want[index], sum, r.region.Operations[0].End = want[index]+1, sum+duration, duration
				r.run(1, 1)
			}
		}
		read := slices.Collect(r.Read(State{}).Requests)[0]
		copies := slices.MaxFunc(read[0].Data.(metricdata.Histogram[float64]).DataPoints,
			func(a, b metricdata.HistogramDataPoint[float64]) int { return int(a.Sum - b.Sum) })
		if !slices.Equal(copies.BucketCounts, want) || copies.Sum != float64(sum)/1e9 {
			t.Errorf("got %+v, want the counts %v", copies, want)
		}
		expect.Equal(t, "bytes", read[1].Data.(metricdata.Sum[int64]).DataPoints[0].Value, 8*4000)
	}
}
