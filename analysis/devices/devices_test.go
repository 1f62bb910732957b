package devices_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/analysis/devices"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/testkit/expect"
)

const start = 1_000_000

func items(count int, file string) (all []*event.Item) {
	for i := range count {
		all = append(all, &event.Item{Site: &event.Site{File: file, Line: i + 1}, Variable: fmt.Sprint("v", i), Index: i})
	}
	return all
}

func change(r *devices.Recorder, item *event.Item, bytes, time int64, repeated bool) {
	r.Memory(&event.MemoryChange{Buffer: &event.Buffer{Origin: item, Bytes: uint64(max(bytes, -bytes))}, Freed: bytes < 0, Time: start + time, Repeated: repeated})
}

func TestMemoryAgreesWithAPlainModel(t *testing.T) {
	all := items(6, "a.c")
	for seed := range uint64(200) {
		random, r := rand.New(rand.NewPCG(seed, 0)), newRecorder()
		type level struct{ time, bytes int64 }
		var held, atPeak [6]int64
		var now, peak level
		history := []level{{}}
		for range 1 + random.IntN(300) {
			i := random.IntN(len(all))
			bytes := 1 + random.Int64N(1000)
			if random.IntN(2) == 0 && held[i] > 0 {
				bytes = -held[i]
			}
			now.time, now.bytes, held[i] = now.time+random.Int64N(10_000), now.bytes+bytes, held[i]+bytes
			change(r, all[i], bytes, now.time, false)
			if history = append(history, now); now.bytes > peak.bytes {
				peak, atPeak = now, held
			}
		}
		use := r.Finish(start + now.time)[0]
		var got [6]int64
		for _, holder := range use.Peak.Holders {
			got[holder.Line-1] = holder.Bytes
		}
		expect.Equal(t, "holders and time", []any{got, use.Peak.Time}, []any{atPeak, peak.time})

		levels := make([]int64, now.time/use.Interval+1)
		for i, each := range history {
			for at := each.time / use.Interval; at <= history[min(i+1, len(history)-1)].time/use.Interval; at++ {
				levels[at] = max(levels[at], each.bytes)
			}
		}
		expect.Equal(t, "levels", use.Levels, levels)
	}
}

func TestRepeatedPassesKeepTheirHeightThroughout(t *testing.T) {
	r, item := newRecorder(), items(1, "a.c")[0]
	for _, pass := range []struct{ start, length int64 }{{0, 100}, {100, 1e6}, {100 + 1e6, 100}} {
		change(r, item, 50, pass.start+pass.length*4/10, pass.length > 100)
		change(r, item, -50, pass.start+pass.length*5/10, pass.length > 100)
	}
	use := r.Finish(start + 200 + 1e6)[0]
	expect.Equal(t, "lowest level, and the time of the peak", []int64{slices.Min(use.Levels), use.Peak.Time}, []int64{50, 40})
}

func TestAFailureNamesWhatHeldTheMemoryThen(t *testing.T) {
	r, all := newRecorder(), items(3, "/src/a.c")
	change(r, all[0], 10e6, 1, false)
	change(r, all[1], 30e6, 2, false)
	r.Memory(&event.MemoryChange{Buffer: &event.Buffer{Origin: all[2], Bytes: 5e9}, Failed: true, Time: start + 3})
	change(r, all[1], -30e6, 4, false)
	expect.Equal(t, "text", r.Finish(start + 5)[0].FailureText(),
		"could not allocate 5.00 GB for v2 at a.c:3 on device 0, where it held 30.0 MB for v1 at a.c:2, 10.0 MB for v0 at a.c:1")
}

func TestManyHoldersAreBoundedAndStillAddUp(t *testing.T) {
	r := newRecorder()
	for i, item := range items(1000, strings.Repeat("d", 1000)) {
		change(r, item, int64(i+1), 1, false)
	}
	encoded := devices.Encode(r.Finish(start + 1))
	var uses []devices.Use
	if err := json.Unmarshal([]byte(encoded), &uses); err != nil || len(encoded) > devices.MaxBytes {
		t.Fatal(len(encoded), err)
	}
	expect.Equal(t, "the sum and the first", []int64{uses[0].Peak.Bytes(), uses[0].Peak.Holders[0].Bytes}, []int64{500_500, 1000})
}

// step takes 100 ns: 30 in a region, 20 in MPI and 50 in host code. Two streams work from 10 ns into
// the region until past its end by overhang.
func step(r *devices.Recorder, at, overhang int64) *event.Region {
	timing := func(from, to int64) event.Timing { return event.Timing{Start: at + from, End: at + to} }
	region := &event.Region{Timing: timing(0, 30), Device: 1}
	r.HostDone(region)
	r.Call(&event.Call{Timing: timing(30, 50)})
	region.Operations = []event.Operation{
		{Class: event.Class{Kind: event.Kernel}, Timing: timing(10, 30+overhang)},
		{Class: event.Class{Kind: event.DeviceMemset}, Timing: timing(15, 25)},
		{Class: event.Class{Kind: event.DeviceCopy}, Timing: event.Timing{Start: at, End: at + 100, Count: 2, Busy: 7}},
	}
	return region
}

func TestIdleTimeGoesByWhatTheHostDid(t *testing.T) {
	const steps = 20_000
	r := newRecorder()
	var late []*event.Region
	for i := range int64(steps) {
		if late = append(late, step(r, start+100*i, 5)); len(late) == 500 {
			for _, region := range slices.Backward(late) {
				r.Region(region)
			}
			late = nil
		}
	}
	r.Pause(true, start+100*steps)
	uses := r.Finish(start + 200*steps)
	expect.Equal(t, "uses", uses, []devices.Use{{Device: 1, Idle: &devices.Idle{Launching: 10 * steps, MPI: 15 * steps, Host: 50 * steps}}})
}

func TestWorkThatIsReportedVeryLateIsBusyTime(t *testing.T) {
	const steps = 20_000
	want := &devices.Idle{Launching: 10 * steps, MPI: 20 * steps, Host: 50 * steps}
	r := newRecorder()
	var late []*event.Region
	for i := range int64(steps) {
		late = append(late, step(r, start+100*i, 0))
	}
	for _, region := range late {
		region.Operations = region.Operations[:1]
		r.Region(region)
	}
	expect.Equal(t, "late", r.Finish(start + 100*steps)[0].Idle, want)
}

func newRecorder() *devices.Recorder { return devices.New(start, func() bool { return true }) }
