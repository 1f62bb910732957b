package spans_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/totals"
)

// run is one process: records go through rings, a Mapper and a Builder, on a clock of its own.
type run struct {
	*shimtest.Thread
	options spans.Options
	memory  *shimtest.Memory
	feed    *mapping.Feed
	mapper  *mapping.Mapper
	builder *spans.Builder
	now     int64
	sent    []spans.Span
	notices []string
	// ticked is when the rings were last read.
	ticked  int64
	decoded counter
	// late holds the device's records until the rings are next read. It is nil without device time.
	late []shim.Record
}

func defaults() spans.Options {
	return spans.Options{
		Service: "app", RunID: "run", Size: 1, Traces: func(int) bool { return true }, Seed: 1,
		SampleRatio: 1, ParentBased: true, Rate: 1000, TraceSpans: 10_000,
	}
}

func start(options spans.Options) *run {
	r := &run{now: 1e18}
	options.Totals = totals.New()
	options.Sink, options.Notify = r, func(line string) { r.notices = append(r.notices, line) }
	r.options, r.builder = options, spans.NewBuilder(options)
	r.memory = shimtest.NewMemory(4)
	r.memory.Header.StartTime, r.memory.Header.StartMonotonic, r.ticked = uint64(r.now), uint64(r.now), r.now
	reader, err := shim.NewReaderOn(r.memory.Bytes, func() int64 { return r.now }, func() time.Time { return time.Unix(0, r.now) })
	if err != nil {
		panic(err)
	}
	r.mapper = mapping.New(mapping.Options{Handler: event.Join(r.builder, &r.decoded), Start: r.now, Notify: options.Notify, Nanos: reader.Nanos})
	r.builder.Start(r.mapper.Process())
	r.feed, r.Thread = mapping.NewFeed(reader, r.mapper, r.builder), r.thread(0)
	return r
}

type counter struct {
	regions int
	// steps counts them as the handlers of steps' times do.
	steps uint64
}

func (c *counter) RepeatedSteps(_ uint64, lengths []int64) { c.steps += uint64(len(lengths)) }

func (c *counter) ScopeBegin(s *event.Scope) {
	if s.Kind == event.StepScope && s.Repeats == 0 {
		c.steps++
	}
}

func (c *counter) HostDone(*event.Region) { c.regions++ }

func (r *run) thread(ring int) *shimtest.Thread {
	return &shimtest.Thread{LastID: uint64(ring) << 32, Put: func(record shim.Record, text string) {
		r.now += 300
		record.Time = uint64(r.now)
		if r.memory.Put(ring, record, text); r.late != nil {
			r.workOnDevice(&record)
		}
		if r.memory.Unread(ring) > shim.RingRecords*3/4 {
			r.feed.Drain(false)
		}
	}}
}

// call gives the Builder an event of the test's own making, after all that was written before.
func (r *run) call(c *event.Call) {
	r.feed.Drain(false)
	r.builder.Call(c)
}

func (r *run) Add(span *spans.Span) {
	kept := *span
	kept.Attributes, kept.Links = slices.Clone(span.Attributes), slices.Clone(span.Links)
	for i := range kept.Attributes {
		kept.Attributes[i].Text = string([]byte(kept.Attributes[i].Text))
	}
	r.sent = append(r.sent, kept)
}

func (r *run) wait(d time.Duration) {
	r.now += int64(d)
	r.deliverDeviceRecords()
	decoded := r.feed.Drain(false)
	r.mapper.Tick(decoded)
	r.builder.Tick(r.now, decoded)
	r.ticked = r.now
}

// pass is wait, but reads the rings only as often as a sidecar does.
func (r *run) pass(d time.Duration) {
	if r.now += int64(d); r.now-r.ticked > int64(100*time.Millisecond) {
		r.wait(0)
	}
}

func (r *run) finish(died bool) []spans.Span {
	r.deliverDeviceRecords()
	r.feed.Drain(true)
	summary := r.mapper.Finish(mapping.Ending{Time: r.now + 1, Exited: !died, Interrupted: died, Died: died})
	r.builder.Finish(analysis.Leaks(summary.Unfreed), summary.Peaks, nil, "")
	return r.sent
}

func (r *run) tinyRegions(count int) {
	for range count {
		r.MapToFrom(0xa000, 0xd000, 128)
	}
}

func (r *run) span(name string, flags shim.Flags, inside func()) {
	id := r.NewID()
	r.Put(shimtest.Record(shim.RecordSpan, shim.FlagBegin|flags, 0, shim.Scope{ID: id}), name)
	inside()
	r.Put(shimtest.Record(shim.RecordSpan, shim.FlagEnd, 0, shim.Scope{ID: id}), "")
}

func attribute(span *spans.Span, key string) spans.Attribute {
	for _, a := range span.Attributes {
		if a.Key == key {
			return a
		}
	}
	return spans.Attribute{}
}

func with(all []spans.Span, key, text string) (found []spans.Span) {
	for i := range all {
		if attribute(&all[i], key).Text == text {
			found = append(found, all[i])
		}
	}
	return found
}

func isFolded(span *spans.Span) bool { return attribute(span, spans.KeyFoldedCount).Bits > 0 }

type total struct{ Count, Bytes uint64 }

// totalsOf gives sums by offload operation, MPI function or role.
func totalsOf(all []spans.Span) map[string]total {
	sums := map[string]total{}
	for i := range all {
		s := &all[i]
		key := attribute(s, spans.KeyOperation).Text + attribute(s, spans.KeyMPIOperation).Text + attribute(s, spans.KeyRole).Text
		sums[key] = total{
			sums[key].Count + max(attribute(s, spans.KeyFoldedCount).Bits, 1),
			sums[key].Bytes + attribute(s, spans.KeyBytes).Bits + attribute(s, spans.KeyMPIBytes).Bits,
		}
	}
	return sums
}

type spanKey struct {
	trace spans.TraceID
	id    spans.SpanID
}

// breach returns the first breach of the rules on parents, trace size and links.
func breach(all []spans.Span, traceSpans int) error {
	byKey, perTrace := map[spanKey]*spans.Span{}, map[spans.TraceID]int{}
	regionTrace := map[uint64]spans.TraceID{}
	for i := range all {
		s := &all[i]
		key := spanKey{s.Trace, s.ID}
		if byKey[key] != nil || s.ID == 0 || s.Trace == (spans.TraceID{}) || s.End < s.Start || s.Start <= 0 || s.Name == "" {
			return fmt.Errorf("malformed or repeated: %+v", s)
		}
		byKey[key] = s
		if perTrace[s.Trace]++; perTrace[s.Trace] > traceSpans {
			return fmt.Errorf("a trace has over %d spans", traceSpans)
		}
		if id := attribute(s, spans.KeyTargetID).Bits; id != 0 {
			if trace, seen := regionTrace[id]; seen && trace != s.Trace {
				return fmt.Errorf("parted from its region: %+v", s)
			}
			regionTrace[id] = s.Trace
		}
	}
	for _, s := range byKey {
		if s.Parent != 0 && !s.RemoteParent && byKey[spanKey{s.Trace, s.Parent}] == nil {
			return fmt.Errorf("its parent never came: %+v", s)
		}
		for _, link := range s.Links {
			outside := s.Parent == 0 && link.Span == outsideSpan
			if byKey[spanKey{link.Trace, link.Span}] == nil && len(link.Attributes) == 0 && !outside {
				return fmt.Errorf("its link leads nowhere: %+v", s)
			}
		}
	}
	return nil
}

const outsideSpan = 0x0123456789abcdef

func (r *run) finishWell(t *testing.T) []spans.Span {
	t.Helper()
	all := r.finish(false)
	if err := breach(all, r.options.TraceSpans); err != nil {
		t.Fatal(err)
	}
	return all
}
