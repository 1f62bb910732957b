package sidecar

import (
	"time"

	"github.com/omptel/omptel/analysis/profile"
	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/exporter"
	"github.com/omptel/omptel/metrics"
	"github.com/omptel/omptel/spans"
)

// meter is the pipeline's branch to the receiver of metrics. It is nil if none are wanted.
type meter struct {
	metrics  *metrics.Metrics
	sender   *exporter.Metrics
	exporter *exporter.Exporter
	// The next reading is due at a multiple of the interval from the start.
	interval, due int64
	lostSpans     int64
	// steps has those that are no scopes, and so are in no totals.
	steps *profile.Recorder
}

// gauges is what the decoders know at any time.
type gauges interface {
	MemoryInUse() map[int32]uint64
	Lost() event.Losses
}

// newMeter puts itself between the options' totals and their sink.
func newMeter(cfg config.Config, options *spans.Options, steps *profile.Recorder, out *exporter.Exporter, start int64) *meter {
	settings := cfg.Metrics
	if settings == nil {
		return nil
	}
	m := &meter{
		metrics: metrics.New(metrics.Options{Delta: settings.Delta, Exponential: settings.Exponential, Series: settings.Series, Start: start}),
		sender:  out.Metrics(), exporter: out, steps: steps, interval: int64(settings.Interval), due: start + int64(settings.Interval),
	}
	if options.Totals.Histograms = m.metrics.Histograms; settings.Exemplars && !cfg.NoSpans {
		options.Sink = m.metrics.Tap(options.Sink)
	}
	return m
}

func (m *meter) tick(now int64, from gauges) {
	if m != nil && now >= m.due && m.sender.Idle() {
		m.due = now + m.interval - (now-m.due)%m.interval
		m.send(now, from, false)
	}
}

func (m *meter) send(now int64, from gauges, last bool) {
	m.steps.TakeUntraced(m.metrics.Histograms.AddEvenSteps)
	m.lostSpans = m.exporter.Lost()
	lost := map[string]int64{"spans": m.lostSpans}
	for cause, count := range from.Lost() {
		lost[cause.Key] = count
	}
	m.sender.Send(m.metrics.Read(metrics.State{Time: now, Memory: from.MemoryInUse(), Lost: lost, Last: last}).Requests)
}

// closeWithExporter sends the last reading while the exporter closes.
func (m *meter) closeWithExporter(out *exporter.Exporter, now int64, from gauges, deadline time.Time) {
	if m == nil {
		out.Close(deadline)
		return
	}
	m.sender.Finishing()
	m.send(now, from, true)
	out.Close(deadline)
	if lost := out.Lost(); lost > m.lostSpans {
		m.sender.Send(m.metrics.ReadLost(now, map[string]int64{"spans": lost}).Requests)
	}
	m.sender.Close(deadline)
}
