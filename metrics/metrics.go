package metrics

import (
	"maps"
	"slices"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/totals"
)

// Options say what the metrics look like.
type Options struct {
	// Delta makes each reading of a histogram or counter hold only what came since the last.
	Delta, Exponential bool
	// Series is the most that one metric has, with its overflow series. It is at least 2.
	Series int
	// Start is when the process began to be traced.
	Start int64
}

// Metrics reads the series from time to time. It is for the goroutine that adds them up.
type Metrics struct {
	// Histograms is to be given to the totals.Table.
	Histograms *totals.Histograms

	options  Options
	families [totals.Quantities]family
	// read is the time of the last reading.
	read int64
	lost map[string]*lostCount
	// examined counts the spans of this interval that were tried as exemplars.
	examined int
}

type lostCount struct{ since, read int64 }

// New returns Metrics for one process.
func New(options Options) *Metrics {
	bounds := explicitBounds()
	if options.Exponential {
		bounds = exponentialBounds()
	}
	return &Metrics{
		Histograms: totals.NewHistograms(totals.NewBuckets(bounds)),
		options:    options, read: options.Start, lost: map[string]*lostCount{},
	}
}

// State is what the series do not know.
type State struct {
	Time int64
	// Memory is the bytes in use, by device number.
	Memory map[int32]uint64
	// Lost counts from the start, by cause.
	Lost map[string]int64
	// Last says that no event will follow.
	Last bool
}

// Read copies the metrics as they stand, and begins the next interval.
func (m *Metrics) Read(state State) *Reading {
	r := m.begin(state.Time)
	for _, s := range m.Histograms.Added {
		f := &m.families[s.Quantity]
		f.others = append(f.others, s)
	}
	m.Histograms.Added = nil
	for quantity := range m.families {
		f := &m.families[quantity]
		f.admit(m.options.Series-1, state.Last, m.read)
		f.spill(m.Histograms.Buckets, m.read)
		r.series[quantity] = f.read(m.options.Delta, r.time)
	}
	m.Histograms.NextInterval()
	m.examined = 0
	for _, device := range slices.Sorted(maps.Keys(state.Memory)) {
		labels := &totals.Labels{Device: device}
		r.memory = append(r.memory, point{labels: labels, since: m.options.Start, sum: int64(state.Memory[device])})
	}
	return m.end(r, state.Lost)
}

// ReadLost is Read for the losses alone.
func (m *Metrics) ReadLost(now int64, lost map[string]int64) *Reading {
	return m.end(m.begin(now), lost)
}

func (m *Metrics) begin(now int64) *Reading {
	// Prometheus counts in milliseconds, and refuses a second value for one.
	return &Reading{options: m.options, time: max(now, m.read+int64(time.Millisecond))}
}

func (m *Metrics) end(r *Reading, lost map[string]int64) *Reading {
	for _, cause := range slices.Sorted(maps.Keys(lost)) {
		if m.lost[cause] == nil {
			m.lost[cause] = &lostCount{since: m.read}
		}
		count := m.lost[cause]
		r.lost = append(r.lost, point{
			labels: &totals.Labels{Operation: cause, Device: event.NoDevice}, since: count.since, sum: lost[cause] - count.read,
		})
		if m.options.Delta {
			*count = lostCount{r.time, lost[cause]}
		}
	}
	m.read = r.time
	return r
}
