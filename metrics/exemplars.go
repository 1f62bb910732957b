package metrics

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/totals"
)

// Past so many spans in an interval, only those that may be the slowest of their series are
// examined, so that a run which sends every span pays next to nothing for exemplars.
const maxExamined = 1 << 15

// Tap returns a sink that takes exemplars from the spans on their way to the next one. What has
// come this far is sent, whatever chose it.
func (m *Metrics) Tap(next spans.Sink) spans.Sink { return &tap{m, next} }

type tap struct {
	*Metrics
	next spans.Sink
}

func (t *tap) Add(span *spans.Span) {
	if duration := span.End - span.Start; t.examined < maxExamined || t.Histograms.MaybeSlowest(duration) {
		t.examined++
		if s := t.seriesOf(span); s != nil {
			s.Offer(totals.Exemplar{Duration: duration, End: span.End, Trace: span.Trace, Span: uint64(span.ID)})
		}
	}
	t.next.Add(span)
}

// seriesOf returns nil unless the span is one event of a series.
func (t *tap) seriesOf(span *spans.Span) *totals.Series {
	var at totals.Location
	labels, src, dest := totals.Labels{Device: event.NoDevice}, event.NoDevice, event.NoDevice
	for i := range span.Attributes {
		switch a := &span.Attributes[i]; a.Key {
		case spans.KeyFoldedCount, spans.KeyMPIPolls:
			return nil
		case spans.KeyRole:
			if a.Text != spans.RoleStep {
				return nil
			}
			labels.Quantity = totals.StepTime
		case spans.KeyOperation:
			labels.Operation = a.Text
		case spans.KeyMPIOperation:
			labels.Operation, labels.Quantity = a.Text, totals.CallTime
		case spans.KeyDeviceNum:
			labels.Device = int32(a.Bits)
		case spans.KeySrcDevice:
			src = int32(a.Bits)
		case spans.KeyDestDevice:
			dest = int32(a.Bits)
		case spans.KeyFunction:
			at.Kernel = a.Text
		case spans.KeyFile:
			at.File = a.Text
		case spans.KeyLine:
			at.Line = int(a.Bits)
		case spans.KeyModule:
			at.Module = a.Text
		case spans.KeyModuleOffset:
			at.Offset = a.Bits
		}
	}
	if labels.Quantity == totals.StepTime { // its other attributes are the application's
		return t.Histograms.Find(totals.Location{}, totals.Labels{Device: event.NoDevice, Quantity: totals.StepTime})
	}
	if labels.Device == event.NoDevice {
		labels.Device = totals.DeviceOfCopy(src, dest)
	}
	if series := t.Histograms.Find(at, labels); series != nil {
		return series
	}
	at.Kernel = "" // most functions are no label
	return t.Histograms.Find(at, labels)
}
