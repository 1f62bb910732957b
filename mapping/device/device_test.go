package device_test

import (
	"flag"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping"
	"github.com/omptel/omptel/mapping/device"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
)

// gpuRun plays a program with device time to a Mapper. An operation's id is its correlation id too.
type gpuRun struct {
	mapper    *mapping.Mapper
	entry     shim.Entry
	now       int64
	lastID    uint64
	delivered func(*event.Region)
	regions   []event.Region
}

func newRun() *gpuRun {
	g := &gpuRun{now: int64(time.Hour)}
	g.delivered = func(r *event.Region) {
		kept := *r
		kept.Operations = slices.Clone(r.Operations)
		g.regions = append(g.regions, kept)
	}
	g.mapper = mapping.New(mapping.Options{
		Handler: event.Join(g), Start: g.now, Notify: func(string) {}, Nanos: func(ticks uint64) int64 { return int64(ticks) },
	})
	return g
}

// newGPURun starts one with CUPTI.
func newGPURun() *gpuRun {
	g := newRun()
	g.put(shim.Record{Kind: shim.RecordDeviceInit}, []byte("sm_90"))
	g.pass(0, true)
	return g
}

func (g *gpuRun) Region(r *event.Region) { g.delivered(r) }

func (g *gpuRun) put(record shim.Record, text []byte) {
	g.now += 100
	g.entry = shim.Entry{Record: record, Nanos: g.now, Text: text}
	g.mapper.Consume(&g.entry)
}

// pass lets time go by. The library then reports, with or without buffers that are still out.
func (g *gpuRun) pass(duration time.Duration, allDelivered bool) {
	g.now += int64(duration)
	progress := shim.DeviceProgress{Now: uint64(g.now), Ticks: uint64(g.now)}
	if allDelivered {
		progress.DeliveredUntil = progress.Now
	}
	g.put(shimtest.Record(shim.RecordDeviceProgress, 0, 0, progress), nil)
	g.mapper.Tick(g.now)
}

const (
	gpuTarget       = 1
	gpuTargetNowait = 9
)

// region runs one with so many submits, and returns the id of the first. It calls step after
// each begin and end.
func (g *gpuRun) region(kind int32, submits int, step func()) uint64 {
	g.lastID++
	region := shim.Region{ID: g.lastID, Slot: 1}
	g.put(shimtest.Record(shim.RecordRegion, shim.FlagBegin, kind, region), nil)
	for range submits {
		g.lastID++
		for _, endpoint := range []shim.Flags{shim.FlagBegin, shim.FlagEnd} {
			g.put(shimtest.Record(shim.RecordSubmit, endpoint, 0, shim.Operation{ID: g.lastID, Region: region.ID}), nil)
			if step != nil {
				step()
			}
		}
	}
	g.put(shimtest.Record(shim.RecordRegion, shim.FlagEnd, kind, region), nil)
	return region.ID + 1
}

func (g *gpuRun) call(id uint64) {
	g.put(shimtest.Record(shim.RecordDeviceCall, 0, 0, shim.DeviceCall{Operation: id, Correlation: uint32(id)}), nil)
}

// kernel lasts as many nanoseconds as its id says.
func (g *gpuRun) kernel(id uint64, name []byte) {
	work := shim.DeviceWork{Start: uint64(g.now) - id, End: uint64(g.now), Correlation: uint32(id)}
	g.put(shimtest.Record(shim.RecordDeviceKernel, 0, 0, shim.DeviceKernel{Work: work, Name: 1}), name)
}

func (g *gpuRun) report(id uint64) {
	g.call(id)
	g.kernel(id, nil)
}

func (g *gpuRun) finish() event.Losses {
	return g.mapper.Finish(mapping.Ending{Time: g.now, Exited: true}).Lost
}

func kernelsIn(r *event.Region) []event.Operation {
	return slices.DeleteFunc(slices.Clone(r.Operations), func(op event.Operation) bool { return op.Kind != event.Kernel })
}

func TestDeviceRecordsInAnyOrderFindTheirOperations(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // a number always parses
	}
	rapid.Check(t, func(t *rapid.T) {
		g := newGPURun()
		var unsent []func()
		var issued uint64
		nanos := map[uint64]int64{} // of each region's kernels; at 0 those that have no call
		sendSome := func(atLeast int) {
			for range rapid.IntRange(atLeast, len(unsent)).Draw(t, "records") {
				at := rapid.IntRange(0, len(unsent)-1).Draw(t, "which")
				unsent[at]()
				unsent = slices.Delete(unsent, at, at+1)
			}
			g.pass(time.Duration(rapid.IntRange(0, 3).Draw(t, "seconds"))*time.Second, false)
		}
		for range rapid.IntRange(1, 8).Draw(t, "regions") {
			region := g.lastID + 1
			g.region(gpuTarget, rapid.IntRange(0, 3).Draw(t, "submits"), func() {
				if id := g.lastID; id > issued {
					issued = id
					fate := rapid.SampledFrom([]string{"whole", "whole", "no call", "no kernel"}).Draw(t, "fate")
					if fate != "no call" {
						unsent = append(unsent, func() { g.call(id) })
					}
					if fate != "no kernel" {
						unsent = append(unsent, func() { g.kernel(id, nil) })
					}
					switch fate {
					case "whole":
						nanos[region] += int64(id)
					case "no call":
						nanos[0] += int64(id)
					}
				}
				sendSome(0)
			})
		}
		sendSome(len(unsent))
		g.finish()
		for _, r := range g.regions {
			for _, kernel := range kernelsIn(&r) {
				nanos[r.ID] -= kernel.End - kernel.Start
				if r.Kind != event.NoRegion && kernel.ID != uint64(kernel.End-kernel.Start) {
					t.Fatalf("the kernel of %d went to %d", kernel.End-kernel.Start, kernel.ID)
				}
			}
		}
		for region, left := range nanos {
			if left != 0 {
				t.Fatalf("region %d is off by %d ns", region, left)
			}
		}
	})
}

func TestRegionsKeepTheirOrderAndSubmitsGetTheKernelsName(t *testing.T) {
	g := newGPURun()
	first, second := g.region(gpuTarget, 1, nil), g.region(gpuTarget, 1, nil)
	g.call(second)
	g.kernel(second, []byte("sweep"))
	g.pass(time.Second, false)
	g.report(first)
	g.pass(0, false)
	if len(g.regions) != 2 || g.regions[0].ID > g.regions[1].ID {
		t.Fatalf("got %+v", g.regions)
	}
	for _, op := range g.regions[0].Operations {
		if op.Name != "sweep" {
			t.Errorf("got %+v", op)
		}
	}
}

func TestTheWaitForDeviceRecordsEnds(t *testing.T) {
	for name, test := range map[string]struct {
		kind                int32
		allDelivered        bool
		tooEarly, longAfter time.Duration
	}{
		"the library has sent everything": {gpuTarget, true, time.Second, 5 * time.Second},
		"a buffer is still out":           {gpuTarget, false, 10 * time.Minute, 10 * time.Minute},
		"the kernel may still be running": {gpuTargetNowait, true, 10 * time.Minute, 10 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGPURun()
			id := g.region(test.kind, 1, nil)
			if g.pass(test.tooEarly, test.allDelivered); len(g.regions) != 0 {
				t.Fatal("the region did not wait")
			}
			if g.pass(test.longAfter, test.allDelivered); len(g.regions) != 1 {
				t.Fatal("the region still waits")
			}
			g.report(id)
			if lost := g.finish(); lost[device.LostDeviceSpans] != 1 {
				t.Errorf("lost %v", lost)
			}
			if late := g.regions[1]; late.Kind != event.NoRegion || len(kernelsIn(&late)) != 1 || late.Device != event.NoDevice {
				t.Errorf("the late kernel went out as %+v", late)
			}
		})
	}
	t.Run("the library is silent", func(t *testing.T) {
		g := newGPURun()
		g.region(gpuTargetNowait, 1, nil)
		if g.mapper.Tick(g.now + int64(time.Minute)); len(g.regions) != 1 {
			t.Fatal("the region still waits")
		}
	})
}

func TestANowaitKernelOutlastsAFloodOfRegionsWithoutRecords(t *testing.T) {
	const flood, mostHeld = 300_000, 150_000
	g := newGPURun()
	delivered, joined := 0, false
	g.delivered = func(r *event.Region) {
		delivered++
		joined = joined || r.Nowait && len(kernelsIn(r)) == 1
	}
	id := g.region(gpuTargetNowait, 1, nil)
	g.call(id)
	for range flood {
		g.region(gpuTarget, 1, nil)
	}
	if held := flood - delivered; held > mostHeld {
		t.Errorf("%d regions wait", held)
	}
	g.kernel(id, nil)
	if g.pass(0, false); !joined {
		t.Error("the kernel did not find its submit")
	}
}

func TestTheKernelsOfASurplusAreSummedUpInIt(t *testing.T) {
	const submits = 5 * event.MaxOperations
	g := newGPURun()
	var reported uint64
	g.region(gpuTarget, submits, func() {
		if g.lastID > reported {
			reported = g.lastID
			g.report(reported)
		}
	})
	g.pass(0, false)
	if len(g.regions) != 1 {
		t.Fatalf("got %d regions", len(g.regions))
	}
	kernels := kernelsIn(&g.regions[0])
	if len(kernels) != event.MaxOperations+1 || kernels[event.MaxOperations].Count != submits-event.MaxOperations {
		t.Errorf("got %d kernels, of which the last is %+v", len(kernels), kernels[len(kernels)-1])
	}
}

func TestJoiningAllocatesNothingOnceWarm(t *testing.T) {
	g := newGPURun()
	g.delivered = func(*event.Region) {}
	batch := func() {
		first := g.lastID + 2
		for range 100 {
			g.region(gpuTarget, 1, nil)
		}
		for id := first; id <= g.lastID; id += 2 {
			g.kernel(id, nil)
			g.call(id)
		}
		g.pass(time.Millisecond, true)
	}
	for range 100 {
		batch()
	}
	if allocations := testing.AllocsPerRun(100, batch); allocations != 0 {
		t.Errorf("a hundred regions take %v allocations", allocations)
	}
}

func TestWorkDuringAPauseIsLeftOut(t *testing.T) {
	g := newGPURun()
	for id := range uint64(5) {
		g.put(shim.Record{Kind: shim.RecordPause, Code: int32(id % 2)}, nil)
		g.kernel(id+1, nil)
	}
	if lost := g.finish(); len(g.regions) != 3 || len(lost) != 0 {
		t.Errorf("got %+v, and lost %v", g.regions, lost)
	}
}
