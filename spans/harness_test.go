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

// run is one process: records go through a Mapper and a Builder, on a clock of its own.
type run struct {
	*shimtest.Thread
	options spans.Options
	mapper  *mapping.Mapper
	builder *spans.Builder
	now     int64
	sent    []spans.Span
	notices []string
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
	r.mapper = mapping.New(mapping.Options{Handler: event.Handlers{options.Totals, r.builder}, Start: r.now, Notify: options.Notify, Nanos: func(ticks uint64) int64 { return int64(ticks) }})
	r.builder.Start(r.mapper.Process())
	r.Thread = r.thread(0)
	return r
}

func (r *run) thread(ring int) *shimtest.Thread {
	return &shimtest.Thread{LastID: uint64(ring) << 32, Put: func(record shim.Record, text string) {
		r.now += 300
		r.mapper.Consume(&shim.Entry{Record: record, Nanos: r.now, Ring: ring, Text: []byte(text)})
	}}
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
	r.mapper.Tick(r.now)
	r.builder.Tick(r.now)
}

func (r *run) finish(died bool) []spans.Span {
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
