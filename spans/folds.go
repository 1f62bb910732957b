package spans

import (
	"cmp"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/totals"
)

const (
	// Sums go to a trace file this often, so that a kill loses under five seconds' worth. Past
	// fileEntries sites the interval grows with their number.
	fileInterval = int64(4 * time.Second)
	fileEntries  = 1000
	// With a collector alone, the interval grows until the sums are foldShare of the rate.
	minInterval = int64(5 * time.Second)
	maxInterval = int64(10 * time.Minute)
	foldShare   = 0.1
	// spansPerEntry stands in for the count until sums have been sent once.
	spansPerEntry = 4
)

// folder sends what no span stands for as folded spans.
type folder struct {
	router *router
	totals *totals.Table
	// rate is the process's spans a second, or 0.
	rate float64
	// start is when the process began, and sent is when the last round of sums was sent.
	start, sent int64
	// since is when the oldest event ended that is in no span yet, or 0.
	since int64
	// sentSpans is how many spans the last round took.
	sentSpans  int
	operations []event.Operation
}

func (f *folder) note(end int64) { f.since = cmp.Or(f.since, end) }

// affords says that the last round of sums has been earned, so that the program may ask for another.
func (f *folder) affords(now int64) bool {
	return f.rate == 0 || float64(f.sentSpans) <= foldShare*f.rate*float64(now-f.sent)*1e-9
}

func (f *folder) isDue(now int64, diskIsFull bool) bool {
	interval := maxInterval
	switch entries := f.totals.Unsent(); {
	case diskIsFull:
	case f.router.options.ToFile:
		interval = fileInterval * int64(max(entries, fileEntries)) / fileEntries
	case f.router.options.OutliersOnly:
		return f.since != 0 && now-f.since > max(maxInterval, f.since-f.start) // ever more seldom
	case f.rate > 0:
		interval = max(int64(float64(cmp.Or(f.sentSpans, spansPerEntry*entries))/(foldShare*f.rate)*1e9), minInterval)
	}
	return f.since != 0 && now-f.since > min(interval, maxInterval)
}

// send hangs the sums under the process, since they span steps and application spans.
func (f *folder) send(process *node, now int64) {
	if f.since == 0 {
		return
	}
	before := f.router.spans
	f.totals.TakeUnsent(func(e *totals.Entry) {
		f.draft(e)
		f.router.sendAside(process)
	})
	f.since, f.sent, f.sentSpans = 0, now, f.router.spans-before
}

func (f *folder) draft(e *totals.Entry) {
	d, sum := f.router.draft, &e.Unsent
	timing := event.Timing{Start: e.Start, End: e.End, Count: sum.Count, Busy: sum.Busy, Incomplete: e.Incomplete}
	scope := event.Scope{Timing: timing, Kind: event.ApplicationScope}
	var span *Span
	switch e.Shape {
	case totals.RegionShape, totals.OperationShape:
		f.operations = e.Operations.MoveTo(f.operations[:0])
		r := event.Region{
			Timing: timing, Site: e.Site, Callers: e.Callers, Nowait: e.Nowait, Operations: f.operations,
			Device: e.Device, DeviceType: e.DeviceType, TypeInferred: e.TypeInferred,
		}
		if e.Shape == totals.RegionShape {
			r.Kind = e.Kind
		}
		d.region(&r, e.Application)
		return
	case totals.CallShape, totals.PollShape:
		call := event.Call{
			Timing: timing, Function: e.Name, Site: e.Site, Callers: e.Callers, Polls: sum.Polls, PollTime: sum.Busy,
			Message: event.Message{Peer: e.Peer, Tag: -1, Bytes: -1}, Listening: e.Listening, Continued: e.Continued,
		}
		if e.HasBytes {
			call.Message.Bytes = sum.Bytes
		}
		if e.Failed {
			call.Error = "MPI returned an error"
		}
		span = d.call(&call)
	case totals.ParallelShape:
		scope.Kind, scope.Site, scope.Threads, scope.Wait = event.ParallelScope, e.Site, e.Threads, sum.Wait
		scope.Callers, scope.WaitIsEstimate = e.Callers, sum.WaitIsEstimate
		span = d.scope(&scope, "")
	case totals.StepShape:
		scope.Kind = event.StepScope
		span = d.scope(&scope, "step"+FoldedSuffix)
	case totals.SpanShape:
		span = d.scope(&scope, d.names.of(nameParts{title: cmp.Or(e.Name, unnamed), folded: true}))
	}
	span.addText(KeyApplicationSpan, e.Application)
}
