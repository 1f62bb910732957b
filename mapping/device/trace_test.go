package device_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/device"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
)

// tracedRun plays a program on a device with OMPT's tracing.
type tracedRun struct {
	*gpuRun
	thread shimtest.Thread
	// clock gives the device's time.
	clock func(host int64) uint64
}

func newTracedRun(clock func(host int64) uint64) *tracedRun {
	r := &tracedRun{gpuRun: newRun(), clock: clock}
	r.thread.Put = func(record shim.Record, text string) { r.put(record, []byte(text)) }
	r.thread.Init(0, "gfx90a")
	r.thread.Put(shim.Record{Kind: shim.RecordTraceStart}, "gfx90a")
	r.readClock()
	r.now += int64(time.Second)
	return r
}

func steady(host int64) uint64 { return 1<<60 + uint64(host) }

func (r *tracedRun) readClock() {
	r.put(shimtest.Record(shim.RecordTraceClock, 0, 0, shim.TraceClock{Device: r.clock(r.now), Monotonic: uint64(r.now), Ticks: uint64(r.now)}), nil)
}

// traced is a record that has yet to be delivered.
type traced struct {
	kind shim.Kind
	shim.TraceWork
}

const workNanos = 50_000

func (r *tracedRun) work(kind shim.Kind, optype int32, size uint64) traced {
	start := r.now
	r.now += workNanos
	return traced{kind, shim.TraceWork{
		Operation: r.thread.HostOpID, Region: r.thread.TargetData, Start: r.clock(start), End: r.clock(r.now), Size: size, Type: optype,
	}}
}

// offload runs a region that copies, launches and copies back.
func (r *tracedRun) offload() (records [3]traced) {
	r.thread.Region(shimtest.Target, 0, func() {
		r.thread.Operation(shimtest.Data{Type: shimtest.ToDevice, SrcDevice: 4, Bytes: 64})
		records[0] = r.work(shim.RecordTraceData, shimtest.ToDevice, 64)
		r.thread.Submit()
		records[1] = r.work(shim.RecordTraceKernel, 0, 104)
		r.thread.Operation(shimtest.Data{Type: shimtest.FromDevice, DestDevice: 4, Bytes: 64})
		records[2] = r.work(shim.RecordTraceData, shimtest.FromDevice, 64)
	})
	return records
}

func (r *tracedRun) deliver(records ...traced) {
	r.readClock()
	for _, record := range records {
		r.put(shimtest.Record(record.kind, 0, 0, record.TraceWork), nil)
	}
	r.mapper.Tick(r.now)
}

func deviceSide(r *event.Region) []event.Operation {
	return slices.DeleteFunc(slices.Clone(r.Operations), func(op event.Operation) bool { return !op.Kind.IsDeviceSide() })
}

func TestTheRulesForTraceRecords(t *testing.T) {
	const second = uint64(time.Second)
	type outcome struct{ spans, lostSpans, lostRecords int64 }
	whole, rejected := outcome{3, 0, 0}, outcome{2, 1, 1}
	for name, test := range map[string]struct {
		change func(in, kernel, out *traced) []traced
		want   outcome
	}{
		"in order":     {func(_, _, _ *traced) []traced { return nil }, whole},
		"out of order": {func(in, kernel, out *traced) []traced { return []traced{*out, *in, *kernel} }, whole},
		"lost":         {func(in, _, out *traced) []traced { return []traced{*in, *out} }, outcome{2, 1, 0}},
		"isRepeat":     {func(in, kernel, out *traced) []traced { return []traced{*in, *kernel, *out, *in, *kernel} }, whole},
		"deviceWorkOf": {func(in, kernel, out *traced) []traced {
			alloc := *in
			alloc.Type, alloc.Operation, in.Type, out.Type = shimtest.Alloc, 999, 18, 7
			return []traced{alloc, *in, *kernel, *out}
		}, whole},
		"unrecordedOperation": {func(in, kernel, out *traced) []traced {
			skipped := *kernel
			skipped.Operation = math.MaxUint64
			return []traced{skipped, *in, *kernel, *out}
		}, whole},
		"no region is named":                {func(_, kernel, _ *traced) []traced { kernel.Region = 0; return nil }, whole},
		"matches nothing":                   {func(_, kernel, _ *traced) []traced { kernel.Operation = 999; return nil }, rejected},
		"isOfAnotherKind":                   {func(in, kernel, _ *traced) []traced { in.Operation, in.Size = kernel.Operation, 1; return nil }, rejected},
		"isOfAnotherOperation, by region":   {func(_, kernel, _ *traced) []traced { kernel.Region++; return nil }, rejected},
		"isOfAnotherOperation, by its size": {func(in, _, _ *traced) []traced { in.Size++; return nil }, rejected},
		"hasNoTimes":                        {func(in, _, _ *traced) []traced { in.Start, in.End = 0, 0; return nil }, rejected},
		"endsBeforeItStarts":                {func(_, kernel, _ *traced) []traced { kernel.End = kernel.Start - 1; return nil }, rejected},
		"repeatsEarlierTimes":               {func(_, kernel, out *traced) []traced { out.Start, out.End = kernel.Start, kernel.End; return nil }, rejected},
		"startsBeforeItsOperation":          {func(_, kernel, _ *traced) []traced { kernel.Start -= second / 100; return nil }, rejected},
		"endsAfterItsDelivery":              {func(_, kernel, _ *traced) []traced { kernel.End += second; return nil }, rejected},
		"ends at the end of time":           {func(_, kernel, _ *traced) []traced { kernel.End = math.MaxUint64; return nil }, rejected},
	} {
		t.Run(name, func(t *testing.T) {
			r := newTracedRun(steady)
			records := r.offload()
			changed := test.change(&records[0], &records[1], &records[2])
			if changed == nil {
				changed = records[:]
			}
			r.deliver(changed...)
			lost := r.finish()
			spans := deviceSide(&r.regions[0])
			if got := (outcome{int64(len(spans)), lost[device.LostDeviceSpans], lost[device.LostDeviceRecords]}); got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
			for _, span := range spans {
				if span.End-span.Start != workNanos {
					t.Errorf("got %+v", span)
				}
			}
		})
	}
}

func TestARepeatAfterItsRegionHasGoneIsNoLoss(t *testing.T) {
	r := newTracedRun(steady)
	records := r.offload()
	r.deliver(records[:]...)
	r.deliver(records[:]...)
	if lost := r.finish(); len(r.regions) != 1 || len(lost) != 0 {
		t.Errorf("got %d regions, and lost %v", len(r.regions), lost)
	}
}

func TestARecordMayComeBeforeItsOperationEnds(t *testing.T) {
	r := newTracedRun(steady)
	r.thread.Region(shimtest.Target, 0, func() {
		r.thread.SubmitEMI(shimtest.Begin, &r.thread.TargetData, &r.thread.HostOpID, 1)
		kernel := r.work(shim.RecordTraceKernel, 0, 104)
		r.deliver(kernel, kernel)
		r.thread.SubmitEMI(shimtest.End, &r.thread.TargetData, &r.thread.HostOpID, 1)
	})
	if lost := r.finish(); len(kernelsIn(&r.regions[0])) != 1 || len(lost) != 0 {
		t.Errorf("got %+v, and lost %v", r.regions, lost)
	}
}

func TestACopyBetweenDevicesHasOneRecord(t *testing.T) {
	r := newTracedRun(steady)
	r.thread.Operation(shimtest.Data{Type: shimtest.Alloc, SrcDevice: 4, Dest: 0x1000, DestDevice: 1, Bytes: 64})
	r.thread.Operation(shimtest.Data{Type: shimtest.FromDevice, Src: 0x2000, Dest: 0x1000, DestDevice: 1, Bytes: 64})
	r.deliver(r.work(shim.RecordTraceData, shimtest.FromDevice, 64))
	if copies := deviceSide(&r.regions[1]); len(copies) != 1 || copies[0].Direction != event.DeviceToDevice {
		t.Errorf("got %+v", r.regions)
	}
}

func TestHowLongARegionWaitsForItsBuffer(t *testing.T) {
	waits := func(r *tracedRun, duration time.Duration) bool {
		r.mapper.Tick(r.now + int64(duration))
		return len(r.regions) == 0
	}
	r := newTracedRun(steady)
	if r.offload(); !waits(r, 14*time.Minute) || waits(r, 16*time.Minute) {
		t.Error("want 15 minutes")
	}

	r = newTracedRun(steady)
	r.put(shim.Record{Kind: shim.RecordTracePause, Code: 1}, nil)
	if r.offload(); !waits(r, 9*time.Second) || waits(r, 11*time.Second) {
		t.Error("want 10 s when the buffers have run out")
	}

	r = newTracedRun(steady)
	records := r.offload()
	records[1].End = 0
	if r.deliver(records[:]...); waits(r, 0) {
		t.Error("it waits after a record without times")
	}

	r = newTracedRun(steady)
	r.thread.Init(1, "x86_64")
	if r.thread.Region(shimtest.Target, 1, r.thread.Submit); waits(r, 0) || len(r.finish()) != 0 {
		t.Error("it waits for a device that is not traced")
	}
}

// The clock counts 25 MHz, 80 ppm too fast, and its rate swings by 20 ppm in the course of each day.
// The line through its first readings would be seconds off.
func TestTimesFollowAWeekOfDrift(t *testing.T) {
	const day, tolerance = float64(24 * time.Hour), 20_000
	r := newTracedRun(func(host int64) uint64 {
		swing := 20e-6 * day / (2 * math.Pi) * math.Sin(2*math.Pi*float64(host)/day)
		return 1<<40 + uint64(host+int64(80e-6*float64(host)+swing))/40
	})
	kernels := 0
	r.delivered = func(region *event.Region) {
		submit, kernel := region.Operations[1], kernelsIn(region)
		if len(kernel) != 1 || math.Abs(float64(kernel[0].Start-submit.End)) > tolerance {
			t.Fatalf("on day %.1f, the submit at %d has %+v", float64(r.now)/day, submit.End, kernel)
		}
		kernels++
	}
	// Every hundredth buffer is delivered ten minutes late, after twenty others.
	var late [3]traced
	rounds := 7 * 24 * 120
	for round := range rounds {
		records := r.offload()
		r.now += int64(30 * time.Second)
		switch round % 100 {
		case 0:
			late = records
			r.deliver()
		case 20:
			r.deliver(slices.Concat(late[:], records[:])...)
		default:
			r.deliver(records[:]...)
		}
	}
	if lost := r.finish(); kernels != rounds || len(lost) != 0 {
		t.Errorf("%d of %d kernels arrived, and lost %v", kernels, rounds, lost)
	}
}

func TestJoiningTraceRecordsAllocatesNothingOnceWarm(t *testing.T) {
	r := newTracedRun(steady)
	r.delivered = func(*event.Region) {}
	batch := func() {
		for range 100 {
			records := r.offload()
			r.deliver(records[:]...)
		}
	}
	batch()
	if allocations := testing.AllocsPerRun(100, batch); allocations != 0 {
		t.Errorf("a hundred regions take %v allocations", allocations)
	}
}

func TestAMemsetGetsTheDevicesRecord(t *testing.T) {
	const memset, asyncMemset = 8, 24
	for _, optype := range []int32{memset, asyncMemset} {
		r := newTracedRun(steady)
		var record traced
		r.thread.Region(shimtest.Target, 0, func() {
			r.thread.Operation(shimtest.Data{Type: optype, Bytes: 64})
			record = r.work(shim.RecordTraceData, optype, 64)
		})
		r.mapper.Tick(r.now)
		r.deliver(record)
		if len(r.regions) != 1 {
			t.Fatalf("%d regions were delivered", len(r.regions))
		}
		if work := deviceSide(&r.regions[0]); len(work) != 1 || work[0].Kind != event.DeviceMemset || work[0].Bytes != 64 || work[0].End-work[0].Start != workNanos {
			t.Errorf("with type %d, the device's work is %+v", optype, work)
		}
	}
}
