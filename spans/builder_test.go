package spans_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
	"github.com/omptel/omptel/spans"
)

func TestFoldingKeepsToTheRateAndTheTotals(t *testing.T) {
	r := start(defaults())
	const seconds, perSecond = 20, 2000
	for range seconds * 10 {
		r.tinyRegions(perSecond / 10)
		r.wait(100 * time.Millisecond)
	}
	all := r.finishWell(t)
	if want := 10_000 + seconds*1000; len(all) < want*7/10 || len(all) > want {
		t.Errorf("%d spans were sent, not about %d", len(all), want)
	}
	if got, want := totalsOf(all)["transfer_to_device"], (total{seconds * perSecond, seconds * perSecond * 128}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if len(r.notices) != 1 || !strings.Contains(r.notices[0], "OMPTEL_SPAN_RATE=unlimited") {
		t.Errorf("notices: %q", r.notices)
	}
}

func TestRanksShareTheRate(t *testing.T) {
	for size, rate := range map[int]int{4: 250, 1000: 10} {
		options := defaults()
		options.Size = size
		r := start(options)
		r.tinyRegions(2000)
		r.wait(time.Minute)
		before := len(r.sent)
		const seconds = 160
		for range 100 * seconds {
			r.tinyRegions(2)
			r.wait(10 * time.Millisecond)
		}
		if got := (len(r.sent) - before) / seconds; got < rate/5 || got > rate {
			t.Errorf("one of %d ranks sent %d spans a second, at a rate of %d", size, got, rate)
		}
	}
}

func (r *run) regionOf(d time.Duration) { r.Region(shimtest.Target, 0, func() { r.now += int64(d) }) }

func (r *run) slowRegionsSentWhole(t *testing.T) (whole int) {
	for _, region := range with(r.finishWell(t), spans.KeyOperation, "target") {
		if !isFolded(&region) && region.End-region.Start > int64(300*time.Microsecond) {
			whole++
		}
	}
	return whole
}

func TestSlowRegionsAreSentWholeAmongFoldedOnes(t *testing.T) {
	r := start(defaults())
	r.regionOf(time.Second) // the first, which must not set the bar
	r.tinyRegions(5000)
	r.regionOf(900 * time.Microsecond) // the slowest so far
	r.tinyRegions(5000)
	r.regionOf(400 * time.Microsecond) // only an outlier
	r.tinyRegions(5000)
	if whole := r.slowRegionsSentWhole(t); whole != 3 {
		t.Errorf("%d of 3 arrived whole", whole)
	}
}

func TestAStallIsSentWholeThoughNoiseHasUsedTheBudget(t *testing.T) {
	r := start(defaults())
	for pass := range 3000 {
		r.tinyRegions(30)
		r.regionOf(280 * time.Microsecond)
		if pass == 100 || pass == 2900 {
			r.regionOf(2 * time.Millisecond)
		}
	}
	if whole := r.slowRegionsSentWhole(t); whole != 2 {
		t.Errorf("%d of 2 arrived whole", whole)
	}
}

func TestNumberedSpanNamesStillFold(t *testing.T) {
	r := start(defaults())
	for i := range 30_000 {
		r.span(fmt.Sprint("iteration ", i), 0, func() { r.tinyRegions(1) })
	}
	all := r.finishWell(t)
	if sums := totalsOf(all); len(all) > 16_000 || sums["target"].Count != 30_000 || sums[spans.RoleApplication].Count != 30_000 {
		t.Errorf("%d spans, with totals %v", len(all), sums)
	}
}

func TestNearTheDiskLimitEverythingIsFolded(t *testing.T) {
	options := defaults()
	options.Rate = 0
	r := start(options)
	r.builder.FoldEverything(true)
	r.tinyRegions(100)
	if all := r.finishWell(t); len(all) != 7 || totalsOf(all)["delete"] != (total{100, 12800}) {
		t.Errorf("%d spans, with totals %v", len(all), totalsOf(all))
	}
}

func TestAnOverflowTraceLinksHomeAndNamesTheEnclosingSpan(t *testing.T) {
	options := defaults()
	options.TraceSpans = 100
	r := start(options)
	r.span("solve", shim.FlagHome, func() { r.tinyRegions(40) })
	all := r.finishWell(t)
	solve, roots := with(all, spans.KeyRole, spans.RoleApplication)[0], with(all, spans.KeyRole, spans.RoleContinuation)
	if len(roots) != 2 {
		t.Fatalf("%d overflow traces", len(roots))
	}
	for _, root := range roots {
		if root.Name != "solve (continued)" || len(root.Links) != 1 || root.Links[0].Span != solve.ID {
			t.Errorf("got %+v", root)
		}
	}
}

func TestAnOverflowTraceIsNotNamedAfterABriefSpanInIt(t *testing.T) {
	options := defaults()
	options.TraceSpans = 100
	r := start(options)
	r.tinyRegions(20)
	r.span("checkpoint", shim.FlagHome, func() { r.tinyRegions(1) })
	r.tinyRegions(2)
	roots := with(r.finishWell(t), spans.KeyRole, spans.RoleContinuation)
	if len(roots) != 1 || roots[0].Name == "checkpoint (continued)" {
		t.Errorf("got %+v", roots)
	}
}

func TestAnOverflowTraceClosesAfterThirtySeconds(t *testing.T) {
	options := defaults()
	options.TraceSpans = 100
	r := start(options)
	r.tinyRegions(10)
	for _, closed := range []int{0, 1} {
		r.wait(20 * time.Second)
		if got := len(with(r.sent, spans.KeyRole, spans.RoleContinuation)); got != closed {
			t.Errorf("%d roots were sent, not %d", got, closed)
		}
	}
}

func TestARegionLargerThanATraceIsSummedUpInside(t *testing.T) {
	options := defaults()
	options.TraceSpans = 16
	r := start(options)
	r.Region(shimtest.Update, 0, func() {
		for i := range int32(3000) {
			r.Operation(shimtest.Data{Type: shimtest.ToDevice, Src: 1, SrcDevice: -1, Dest: 2, DestDevice: i % 50, Bytes: 2})
		}
	})
	all := r.finishWell(t)
	region := with(all, spans.KeyOperation, "target_update")[0]
	for _, transfer := range with(all, spans.KeyOperation, "transfer_to_device") {
		if transfer.Parent != region.ID {
			t.Errorf("not under its region: %+v", transfer)
		}
	}
	if got := totalsOf(all)["transfer_to_device"]; got != (total{3000, 6000}) {
		t.Errorf("got %v", got)
	}
}

func TestTheSamplerAgreesWithTheSDK(t *testing.T) {
	kept := 0
	for i := range 200 {
		options := defaults()
		options.RunID, options.SampleRatio = fmt.Sprint(i), 0.3
		r := start(options)
		r.tinyRegions(1)
		verdict := sdktrace.TraceIDRatioBased(0.3).ShouldSample(sdktrace.SamplingParameters{TraceID: [16]byte(r.builder.Homes().Process)})
		sampled := verdict.Decision == sdktrace.RecordAndSample
		if all := r.finishWell(t); sampled != (len(all) == 7) || sampled != (len(all) > 0) {
			t.Fatalf("run %d: the SDK says %v, and %d spans were sent", i, sampled, len(all))
		} else if sampled {
			kept++
		}
	}
	if kept < 30 || kept > 90 {
		t.Errorf("%d of 200 were kept", kept)
	}
}

func TestAReceiveLinksToItsSendInAnotherRanksHome(t *testing.T) {
	rank := func(number int, call event.Call) spans.Span {
		options := defaults()
		options.Launched, options.Rank, options.Size, options.Seed = true, number, 100, uint64(number)
		r := start(options)
		call.Scope, call.Start, call.End = r.mapper.Process(), r.now, r.now
		r.call(&call)
		return r.finishWell(t)[0]
	}
	sent, received := event.Message{ID: 5, Peer: 70}, event.Message{ID: 5, Peer: 3}
	send := rank(3, event.Call{Function: "MPI_Send", Message: sent, Sends: 5})
	receive := rank(70, event.Call{Function: "MPI_Recv", Message: received, Received: []event.Message{received}})
	if link := receive.Links[0]; link.Trace != send.Trace || link.Span != send.ID || receive.Trace == send.Trace ||
		attribute(&send, spans.KeyMPIMessageID) != attribute(&receive, spans.KeyMPIMessageID) {
		t.Errorf("send %+v\nreceive %+v", send, receive)
	}
}

func TestAwayFromHomeReceivedMessagesAreListedNotLinked(t *testing.T) {
	options := defaults()
	options.Size, options.TraceSpans = 16, 16 // which leaves each rank its root alone
	r := start(options)
	r.call(&event.Call{
		Timing: event.Timing{Start: r.now, End: r.now}, Scope: r.mapper.Process(), Function: "MPI_Waitall",
		Received: []event.Message{{ID: 1, Peer: 1}, {ID: 2, Peer: 2}, {Peer: 3}},
	})
	call := r.finishWell(t)[0]
	if ids := strings.Split(attribute(&call, spans.KeyMPIMessageIDs).Text, ","); len(call.Links) != 0 || len(ids) != 2 || len(ids[1]) != 16 {
		t.Errorf("got %+v", call)
	}
}

func TestRegionsThatNeverEndKeepToTheRate(t *testing.T) {
	r := start(defaults())
	for range 50_000 {
		r.TargetEMI(shimtest.Begin, shimtest.EnterData, 0, &r.TargetData)
	}
	all := r.finishWell(t)
	sums := slices.DeleteFunc(with(all, spans.KeyOperation, "target_enter_data"), func(s spans.Span) bool { return !isFolded(&s) })
	if len(all) > 11_100 || totalsOf(all)["target_enter_data"].Count != 50_000 || attribute(&sums[0], spans.KeyIncomplete).Bits != 1 {
		t.Errorf("%d spans, with totals %v and sums %+v", len(all), totalsOf(all), sums)
	}
	if took := attribute(&sums[0], spans.KeyFoldedDuration); took.Key == "" || took.Bits > 1 { // the last is cut off by the end of the run
		t.Errorf("sums that took no time have the duration %+v", took)
	}
}

func TestManySitesKeepToTheRateAndTheirTotals(t *testing.T) {
	const sites, passes = 10_000, 20
	r := start(defaults())
	for site := range uint64(sites) {
		r.Put(shimtest.Record(shim.RecordLocation, 0, 0, shim.Label{Address: 1 + site}), fmt.Sprintf(";a.c;main;%d;1;;", 1+site))
	}
	for pass := range passes {
		for site := range uint64(sites) {
			r.Location = 1 + site
			r.regionOf(time.Duration(pass)) // each is its site's slowest so far
		}
	}
	counts, whole := map[uint64]uint64{}, 0
	for _, s := range with(r.finishWell(t), spans.KeyOperation, "target") {
		counts[attribute(&s, spans.KeyLine).Bits] += max(attribute(&s, spans.KeyFoldedCount).Bits, 1)
		if !isFolded(&s) {
			whole++
		}
	}
	if whole > 16_500 || len(counts) != sites || slices.Min(slices.Collect(maps.Values(counts))) != passes {
		t.Errorf("%d regions were sent whole, and %d sites have totals", whole, len(counts))
	}
}

func TestSumsReachATraceFileWithinFiveSecondsAtAnyRate(t *testing.T) {
	options := defaults()
	options.Size, options.ToFile = 1000, true
	r := start(options)
	for tenth := range uint64(300) {
		r.tinyRegions(100)
		if r.wait(100 * time.Millisecond); totalsOf(r.sent)["target"].Count+45*100 < 100*tenth {
			t.Fatalf("after %d tenths of a second, only %v", tenth, totalsOf(r.sent)["target"])
		}
	}
}
