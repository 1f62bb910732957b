package totals

import (
	"math"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

// Quantity is what a series measures.
type Quantity uint8

// The quantities.
const (
	OperationTime Quantity = iota
	CallTime
	StepTime
	OperationBytes
	CallBytes
	Quantities
)

// Location is what series keep of a site. Module and Offset are set where no line is known.
type Location struct {
	File, Module string
	// Kernel is the function of a site that is an Instance.
	Kernel string
	Line   int
	Offset uint64
}

// Labels tell apart the series of one location.
type Labels struct {
	// Operation is a kind's name or an MPI function's.
	Operation, Variable string
	Device              int32
	Quantity            Quantity
}

// Series is one quantity of the events that share a location and labels. Unlike an Entry it knows
// no application span or peer. Its labels and location never change.
type Series struct {
	// Sum is nanoseconds or bytes.
	Sum int64
	// Histogram is nil for bytes.
	*Histogram
	Labels
	Location *Location
	next     *Series // at the same location
}

// Clear empties the series, and keeps its memory.
func (s *Series) Clear() {
	if s.Sum = 0; s.Histogram != nil {
		clear(s.Counts)
		s.Min, s.Max = math.MaxInt64, 0
		s.NextInterval()
	}
}

// Absorb moves all of another series into this one.
func (s *Series) Absorb(other *Series, b *Buckets) {
	if s.Sum += other.Sum; s.Histogram != nil {
		for i, events := range other.Counts {
			if events > 0 {
				s.count(other.First+i, events, b)
			}
		}
		s.Min, s.Max = min(s.Min, other.Min), max(s.Max, other.Max)
		s.Offer(other.Exemplar)
	}
	other.Clear()
}

// Histograms keeps the series of a Table, which has them only if metrics are wanted.
type Histograms struct {
	Buckets *Buckets
	// Added lists the series that are new since their reader last emptied it.
	Added []*Series
	// Lengths gives those of an event with Repeats in each pass, or none. It may be nil.
	Lengths func(start, end int64) []int64

	byLocation map[Location]*Series
	// records has a bit for each duration that was the slowest of its series so far in this interval.
	records [1 << 12]uint64
}

// NewHistograms returns one without series.
func NewHistograms(buckets *Buckets) *Histograms {
	return &Histograms{Buckets: buckets, byLocation: map[Location]*Series{}}
}

// meters are the series of one class of events, which are looked up once.
type meters struct{ time, bytes *Series }

// addOperation counts an operation of one of the entry's classes.
func (h *Histograms) addOperation(e *Entry, index int, op *event.Operation) {
	m, class := pool.At(&e.meters, index+1), e.Operations.ClassAt(index)
	if m.time == nil {
		m.time = h.series(e.Site, Labels{Operation: class.Kind.String(), Device: deviceOf(class, e.Device)})
	}
	count, busy := op.Amount()
	h.add(m.time, &op.Timing, count, busy)
	if !op.HasBytes {
		return
	}
	if m.bytes == nil {
		labels := m.time.Labels
		labels.Quantity, labels.Variable = OperationBytes, class.Name
		m.bytes = h.series(e.Site, labels)
	}
	m.bytes.Sum += int64(op.Bytes) * op.Times()
}

func deviceOf(class *event.Class, region int32) int32 {
	if class.Kind == event.Submit || class.Kind == event.DeviceLoad || class.Kind.IsDeviceSide() {
		return region
	}
	return DeviceOfCopy(class.Src, class.Dest)
}

// DeviceOfCopy is the device that a data operation counts for.
func DeviceOfCopy(src, dest int32) int32 {
	switch {
	case dest >= 0:
		return dest
	case src >= 0:
		return src
	}
	return event.NoDevice
}

// addOwn counts the entry's own event.
func (h *Histograms) addOwn(e *Entry, sum *Sum, timing *event.Timing) {
	m := pool.At(&e.meters, 0)
	if m.time == nil {
		labels := Labels{Operation: e.Kind.String(), Device: event.NoDevice}
		switch e.Shape {
		case RegionShape:
			labels.Device = e.Device
		case CallShape, PollShape:
			labels.Quantity, labels.Operation = CallTime, e.Name
		case StepShape:
			labels.Quantity = StepTime
		case ParallelShape:
		default:
			return
		}
		m.time = h.series(e.Site, labels)
	}
	switch {
	case e.Continued: // only its bytes count
	case e.Shape == PollShape:
		h.addSum(m.time, sum.Polls, sum.Busy)
	case e.Shape != StepShape || timing.Repeats == 0: // else AddSteps has counted them
		h.add(m.time, timing, sum.Count, sum.Busy)
	}
	if sum.Bytes == 0 {
		return
	}
	if m.bytes == nil {
		m.bytes = h.series(e.Site, Labels{Operation: e.Name, Device: event.NoDevice, Quantity: CallBytes})
	}
	m.bytes.Sum += sum.Bytes
}

// AddSteps counts the steps that some with Repeats stand for.
func (h *Histograms) AddSteps(lengths []int64) {
	s := h.series(nil, Labels{Device: event.NoDevice, Quantity: StepTime})
	for _, length := range lengths {
		h.addSum(s, 1, length)
	}
}

// add counts each pass of an event with Repeats in its own bucket.
func (h *Histograms) add(s *Series, timing *event.Timing, count, busy int64) {
	var lengths []int64
	if timing.Repeats > 0 && h.Lengths != nil {
		lengths = h.Lengths(timing.Start, timing.End)
	}
	if int64(len(lengths)) != count {
		h.addSum(s, count, busy)
		return
	}
	sum := s.Sum + busy // which the lengths, each rounded, would miss
	for _, length := range lengths {
		h.addSum(s, 1, length)
	}
	s.Sum = sum
}

// addSum puts events that are known only as a sum into the bucket of their mean.
func (h *Histograms) addSum(s *Series, events, busy int64) {
	busy = max(busy, 0)
	mean := busy
	if events > 1 {
		mean /= events
	}
	s.Sum += busy
	s.count(h.Buckets.indexOf(mean), uint64(events), h.Buckets)
	s.Min, s.Max = min(s.Min, mean), max(s.Max, mean)
	if mean > s.slowest {
		word, bit := h.recordBit(mean)
		s.slowest, *word = mean, *word|bit
	}
}

func (h *Histograms) recordBit(duration int64) (word *uint64, bit uint64) {
	hash := uint64(duration) * 0x9e3779b97f4a7c15 >> 46
	return &h.records[hash/64], 1 << (hash % 64)
}

// MaybeSlowest is false only if no series' slowest event of this interval took so long.
func (h *Histograms) MaybeSlowest(duration int64) bool {
	word, bit := h.recordBit(duration)
	return *word&bit != 0
}

// NextInterval goes with that of every series.
func (h *Histograms) NextInterval() { clear(h.records[:]) }

// Find returns nil if no such event has been counted.
func (h *Histograms) Find(at Location, labels Labels) *Series {
	s := h.byLocation[at]
	for s != nil && s.Labels != labels {
		s = s.next
	}
	return s
}

func (h *Histograms) series(site *event.Site, labels Labels) *Series {
	var at Location
	if site != nil {
		at = Location{File: site.File, Line: site.Line, Module: site.Module}
		if site.Instance {
			at.Kernel = site.Function
		}
		if at.Module != "" {
			at.Offset = site.Offset
		}
	}
	if s := h.Find(at, labels); s != nil {
		return s
	}
	s := &Series{Labels: labels, next: h.byLocation[at]}
	if s.next != nil {
		s.Location = s.next.Location
	} else {
		s.Location = new(at)
	}
	if labels.Quantity < OperationBytes {
		s.Histogram = NewHistogram()
	}
	h.byLocation[at], h.Added = s, append(h.Added, s)
	return s
}
