package spans_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/keep"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit/expect"
)

// rank starts one of four that share a rate of 1,000.
func rank(number int) *run {
	options := defaults()
	options.Launched, options.Rank, options.Size, options.Seed = true, number, 4, uint64(number)
	return start(options)
}

func (r *run) beginStep(number uint64) {
	r.Put(shimtest.Record(shim.RecordStep, shim.FlagHome, 0, shim.Scope{Step: number}), "")
}

// stepUntil runs one step with an application span around its regions.
func (r *run) stepUntil(number uint64, regions int, end int64) {
	r.beginStep(number)
	id := r.NewID()
	r.Put(shimtest.Record(shim.RecordSpan, shim.FlagBegin|shim.FlagHome, 0, shim.Scope{ID: id, Step: number}), "solve")
	r.tinyRegions(regions)
	r.Put(shimtest.Record(shim.RecordSpan, shim.FlagEnd, 0, shim.Scope{ID: id}), "")
	r.wait(time.Duration(end - r.now))
}

// wholeSteps checks that each step that was sent either has all its spans or says that it is thinned.
func wholeSteps(t *testing.T, all []spans.Span, regions int) map[uint64]bool {
	t.Helper()
	sizes, whole := map[spans.TraceID]int{}, map[uint64]bool{}
	for _, s := range all {
		sizes[s.Trace]++
	}
	for _, s := range with(all, spans.KeyRole, spans.RoleStep) {
		if isFolded(&s) {
			continue
		}
		number, complete := attribute(&s, spans.KeyStep).Bits, sizes[s.Trace] == 2+6*regions
		if thinned := attribute(&s, spans.KeyThinned).Bits == 1; thinned == complete {
			t.Errorf("step %d has %d spans, and thinned is %v", number, sizes[s.Trace], thinned)
		}
		if complete {
			whole[number] = true
		}
	}
	return whole
}

func TestRanksKeepTheSameStepsAndTheSlowOne(t *testing.T) {
	const steps, slow = 6000, 4321
	var busiest map[uint64]bool
	for number, regions := range []int{12, 5, 2} {
		r, noise := rank(number), rand.New(rand.NewPCG(1, 1))
		began, end := r.now, r.now
		for step := uint64(1); step <= steps; step++ {
			end += int64(5*time.Millisecond) + int64(noise.ExpFloat64()*noise.ExpFloat64()*float64(2*time.Millisecond))
			if step == slow {
				end += int64(300 * time.Millisecond)
			}
			r.stepUntil(step, regions, end)
		}
		all := r.finishWell(t)
		sums := totalsOf(all)
		expect.Equal(t, "totals", []uint64{sums["target"].Count, sums[spans.RoleStep].Count, sums[spans.RoleApplication].Count},
			[]uint64{uint64(steps * regions), steps, steps})
		if most := keep.FirstSpans + 300*int((end-began)/1e9); len(all) > most {
			t.Errorf("rank %d sent %d spans, not at most %d", number, len(all), most)
		}

		whole := wholeSteps(t, all, regions)
		if busiest == nil {
			busiest = maps.Clone(whole)
			maps.DeleteFunc(busiest, func(step uint64, _ bool) bool { return step%32 != 0 })
		}
		for _, step := range append(slices.Collect(maps.Keys(busiest)), slow-1, slow, slow+1) {
			if !whole[step] {
				t.Errorf("rank %d has not kept step %d", number, step)
			}
		}
		first := with(all, spans.KeyRole, spans.RoleContents)[1]
		if first.Name != "slow step 4321" || len(first.Links) != 1 || len(busiest) < 40 {
			t.Errorf("%d steps were kept by rule, and the contents begin with %+v", len(busiest), first)
		}
	}
}

func TestRanksKeepTheSameWindows(t *testing.T) {
	const passes = 20_000
	busiest := map[spans.TraceID]int{}
	for number, regions := range []int{8, 3, 1} {
		r := rank(number)
		began := r.now
		for pass := range int64(passes) {
			r.tinyRegions(regions)
			r.wait(time.Duration(began + (pass+1)*int64(2*time.Millisecond) - r.now))
		}
		all := r.finishWell(t)
		expect.Equal(t, "regions", totalsOf(all)["target"].Count, uint64(passes*regions))
		if len(all) > keep.FirstSpans+300*40 {
			t.Errorf("rank %d sent %d spans", number, len(all))
		}
		kept := map[spans.TraceID]int{}
		for _, s := range with(all, spans.KeyOperation, "target") {
			kept[s.Trace]++
		}
		for _, root := range with(all, spans.KeyRole, spans.RoleWindow) {
			if number == 0 && root.Start-began > int64(5*time.Second) && attribute(&root, spans.KeyThinned).Bits == 0 {
				busiest[root.Trace] = kept[root.Trace] / regions
			}
		}
		for trace, want := range busiest {
			if kept[trace] != want*regions {
				t.Errorf("rank %d has %d regions in a window of %d passes", number, kept[trace], want)
			}
		}
	}
	if len(busiest) < 16 {
		t.Errorf("only %d windows were kept", len(busiest))
	}
}

func TestAFullWindowSaysWhereItGoesOn(t *testing.T) {
	options := defaults()
	options.Launched, options.Size, options.TraceSpans = true, 4, 200
	r := start(options)
	for range 10_000 {
		r.tinyRegions(1)
		r.wait(2 * time.Millisecond)
	}
	all, full := r.finishWell(t), 0
	for _, window := range with(all, spans.KeyRole, spans.RoleWindow) {
		if next := attribute(&window, spans.KeyContinued).Text; next != "" {
			full++
			if !slices.ContainsFunc(with(all, spans.KeyRole, spans.RoleContinuation), func(s spans.Span) bool { return s.Trace.String() == next }) {
				t.Errorf("a window goes on in %s, which was not sent", next)
			}
		}
	}
	if full == 0 {
		t.Error("no window says that it was full")
	}
}

func TestAStepOfAnyLengthTakesBoundedMemory(t *testing.T) {
	r := rank(0)
	for step := uint64(1); step < 2000; step++ {
		r.stepUntil(step, 2, r.now+int64(time.Millisecond))
	}
	r.beginStep(2001)
	burst := func() { r.tinyRegions(5000) }
	burst()
	if allocations := testing.AllocsPerRun(5, burst); allocations > 10 { // a few are the test's own
		t.Errorf("a step that goes on takes %v allocations for each 5,000 regions", allocations)
	}
	all := r.finishWell(t)
	last := slices.IndexFunc(all, func(s spans.Span) bool { return s.Name == "rank 0 step 2001" })
	expect.Equal(t, "thinned", attribute(&all[last], spans.KeyThinned).Bits, 1)
	expect.Equal(t, "regions", totalsOf(all)["target"].Count, 2*1999+7*5000)
}

func TestAFoldedSpanIsAsLongAsWhatItStandsFor(t *testing.T) {
	r := start(defaults())
	r.builder.FoldEverything(true)
	began := r.now
	for range 3 {
		call := event.Call{Timing: event.Timing{Start: r.now, End: r.now + 12_000}, Scope: r.mapper.Process(), Function: "MPI_Irecv"}
		r.call(&call)
		r.wait(time.Second)
	}
	sum := r.finishWell(t)[0]
	expect.Equal(t, "length and window",
		[]int64{sum.End - sum.Start, int64(attribute(&sum, spans.KeyFoldedStart).Bits), int64(attribute(&sum, spans.KeyFoldedEnd).Bits)},
		[]int64{36_000, began, began + 2_000_012_000})
}

func TestAThousandRanksHaveSmallContentsAndAWayFromGroupToGroup(t *testing.T) {
	var contents int
	stepOf := map[int]spans.Span{}
	for number := range 1000 {
		options := defaults()
		options.Launched, options.Rank, options.Size, options.Seed = true, number, 1000, uint64(number)
		r := start(options)
		r.stepUntil(1, 1, r.now+int64(time.Second))
		all := r.finishWell(t)
		stepOf[number] = with(all, spans.KeyRole, spans.RoleStep)[0]
		contents += len(with(all, spans.KeyRole, spans.RoleContents))
	}
	first, last := stepOf[63], stepOf[999]
	expect.Equal(t, "the trace of rank 63", first.Trace, stepOf[0].Trace)
	expect.Equal(t, "the next ranks", attribute(&first, spans.KeyNextRanks).Text, stepOf[64].Trace.String())
	expect.Equal(t, "after the last", attribute(&last, spans.KeyNextRanks).Text, "")
	if contents < 1000 || contents > 2000 {
		t.Errorf("the contents have %d spans", contents)
	}
}

func TestWithOutliersOnlyADayTakesFewSpans(t *testing.T) {
	options := defaults()
	options.Rate, options.OutliersOnly = 0, true
	r := start(options)
	for step := uint64(1); step <= 20_000; step++ {
		r.stepUntil(step, 1, r.now+int64(4*time.Second))
		if r.regionOf(time.Microsecond); step == 15_000 {
			r.regionOf(time.Second)
		}
	}
	sent := len(r.sent)
	if slow := r.slowRegionsSentWhole(t); sent > 10_200 || slow != 1 || totalsOf(r.sent)["target"].Count != 40_001 {
		t.Errorf("%d spans, %d slow regions, and totals %v", sent, slow, totalsOf(r.sent))
	}
}

func TestASlowStepsTimeGoesToItAndNotToTheNext(t *testing.T) {
	const steps, every, regions = 10_000, 50, 2
	r := start(defaults())
	began := r.now
	for step := uint64(1); step <= steps; step++ {
		took := 500 * time.Microsecond
		if step%every == 0 {
			took = 30 * time.Millisecond
		}
		r.stepUntil(step, regions, r.now+int64(took))
	}
	all := r.finishWell(t)
	whole := wholeSteps(t, all, regions)
	for step := uint64(1000); step < steps; step += every {
		if !whole[step] || whole[step+1] != whole[step-1] || whole[step+2] && (step+2)%64 != 0 {
			t.Fatalf("kept from step %d on: %v %v %v %v", step-1, whole[step-1], whole[step], whole[step+1], whole[step+2])
		}
	}
	if most := 10_000 + int((r.now-began)/1e6); len(all) > most {
		t.Errorf("%d spans were sent, not at most %d", len(all), most)
	}
}

func TestWithoutStepsASlowEventAndItsWaitersShareATraceThatTheContentsName(t *testing.T) {
	for _, outliersOnly := range []bool{false, true} {
		var traces []spans.TraceID
		for number, name := range []string{"target", "MPI_Allreduce"} {
			options := defaults()
			options.Launched, options.Rank, options.Size, options.Seed, options.OutliersOnly = true, number, 4, uint64(number), outliersOnly
			r := start(options)
			began := r.now
			for pass := range int64(6000) {
				took := 10 * time.Microsecond
				if pass == 5000 {
					took = 400 * time.Millisecond
				}
				if r.tinyRegions(1 + number); number == 0 {
					r.regionOf(took)
				} else {
					call := event.Call{Timing: event.Timing{Start: r.now, End: r.now + int64(took)}, Scope: r.mapper.Process(), Function: name}
					r.now = call.End
					r.call(&call)
				}
				r.wait(max(0, time.Duration(began+(pass+1)*int64(2*time.Millisecond)-r.now)))
			}
			all := r.finishWell(t)
			slow := all[slices.IndexFunc(all, func(s spans.Span) bool { return s.Name == name && s.End-s.Start > 3e8 })]
			root := all[slices.IndexFunc(all, func(s spans.Span) bool { return s.ID == slow.Parent })]
			expect.Equal(t, "its root", []any{attribute(&root, spans.KeyRole).Text, attribute(&root, spans.KeyThinned).Bits}, []any{spans.RoleWindow, uint64(1)})
			entry := with(all, spans.KeyRole, spans.RoleContents)[1]
			expect.Equal(t, "the first entry", []any{entry.Name, attribute(&entry, spans.KeyTrace).Text, entry.Links},
				[]any{"slow " + name, slow.Trace.String(), []spans.Link{{Trace: slow.Trace, Span: slow.ID}}})
			traces = append(traces, slow.Trace)
		}
		expect.Equal(t, "the waiter's trace", traces[1], traces[0])
	}
}

func TestASpanAroundStepsSaysWhereItsWorkIs(t *testing.T) {
	for steps, thinned := range map[uint64]uint64{3: 0, 3000: 1} {
		r := start(defaults())
		r.span("before", shim.FlagHome, func() {})
		r.span("loop", shim.FlagHome, func() {
			for step := uint64(1); step <= steps; step++ {
				r.beginStep(step)
				r.tinyRegions(1)
			}
		})
		all := r.finishWell(t)
		own, first := with(all, spans.KeyRole, spans.RoleApplication), with(all, spans.KeyRole, spans.RoleStep)[0]
		marks := func(s *spans.Span) []any {
			return []any{s.Name, attribute(s, spans.KeyContinued).Text, attribute(s, spans.KeyThinned).Bits}
		}
		expect.Equal(t, "outside the steps", marks(&own[0]), []any{"before", "", uint64(0)})
		expect.Equal(t, "around them", marks(&own[1]), []any{"loop", first.Trace.String(), thinned})
	}
}
