package analysis_test

import (
	"runtime"
	"testing"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/testkit/expect"
)

var (
	mappedArray = &event.Item{Variable: "u"}
	tenBlocks   = make([]uint64, 10)
)

// at is an operation on device 0 that takes a nanosecond. Each buffer has a host range of its own.
func at(time int64, kind event.Kind, buffer uint64) event.Operation {
	op := event.Operation{
		Class: event.Class{Kind: kind}, Timing: event.Timing{Start: time, End: time + 1}, Item: mappedArray, Origin: mappedArray,
		Allocation: buffer, Host: buffer << 20, SrcAddress: buffer << 20, DestAddress: buffer << 20, Bytes: 10 * blockBytes,
	}
	if kind == event.Submit {
		op.Item, op.Origin = nil, nil
	}
	if kind == event.ToDevice {
		op.Src, op.Content = event.Host, &event.Content{Copied: event.Digest{Hash: uint64(time), BlockBytes: blockBytes, Blocks: tenBlocks}}
	}
	return op
}

func show(a *analysis.Analysis, kind event.Kind, operations ...event.Operation) {
	a.HostDone(&event.Region{Kind: kind, Operations: operations})
}

func TestWhatMayHaveBeenUsedUnseenIsNotCalledUnused(t *testing.T) {
	launch := func(a *analysis.Analysis, time int64) { show(a, event.Target, at(time, event.Submit, 0)) }
	for name, test := range map[string]struct {
		before, between, after func(*analysis.Analysis)
		unused                 int64
	}{
		"nothing":                             {unused: 1},
		"a kernel before, and one after":      {before: func(a *analysis.Analysis) { launch(a, 1) }, after: func(a *analysis.Analysis) { launch(a, 30) }, unused: 1},
		"another thread's kernel, seen early": {before: func(a *analysis.Analysis) { launch(a, 15) }},
		"another thread's kernel, seen late":  {after: func(a *analysis.Analysis) { launch(a, 15) }},
		"a pause":                             {between: func(a *analysis.Analysis) { a.Pause(true, 14); a.Pause(false, 16) }},
		"an earlier pause":                    {before: func(a *analysis.Analysis) { a.Pause(true, 1); a.Pause(false, 2) }, unused: 1},
		"lost records":                        {after: (*analysis.Analysis).Lose},
		"its address was lent":                {between: func(a *analysis.Analysis) { a.Lend(1<<20 + 8) }},
		"another address was lent":            {between: func(a *analysis.Analysis) { a.Lend(2 << 20) }, unused: 1},
	} {
		a := analysis.New()
		step := func(do func(*analysis.Analysis)) {
			if do != nil {
				do(a)
			}
		}
		step(test.before)
		show(a, event.TargetEnterData, at(10, event.Alloc, 1), at(11, event.ToDevice, 1))
		step(test.between)
		show(a, event.TargetExitData, at(20, event.Delete, 1))
		step(test.after)
		waste := a.Waste().ByKind
		expect.Equal(t, name, []int64{waste[analysis.UnusedAllocation].Count, waste[analysis.UnusedTransfer].Count, int64(len(a.Revise(true)))},
			[]int64{test.unused, test.unused, test.unused})
	}
}

func TestManyIdleBuffersAreAllFollowed(t *testing.T) {
	a := analysis.New()
	for buffer := range uint64(1000) {
		show(a, event.TargetEnterData, at(10, event.Alloc, 1+buffer), at(11, event.ToDevice, 1+buffer))
	}
	for buffer := range uint64(1000) {
		show(a, event.TargetUpdate, at(20, event.ToDevice, 1+buffer*7%1000))
		show(a, event.TargetExitData, at(21, event.Delete, 1+buffer*7%1000))
	}
	waste := a.Waste().ByKind
	expect.Equal(t, "counts", []int64{waste[analysis.UnusedAllocation].Count, waste[analysis.UnusedTransfer].Count}, []int64{1000, 2000})
}

func TestARepeatedMappingSavesNoUpdate(t *testing.T) {
	a := analysis.New()
	for pass := range int64(20) {
		show(a, event.TargetEnterData, at(10*pass, event.Alloc, 1), at(10*pass+1, event.ToDevice, 1))
		show(a, event.TargetUpdate, at(10*pass+2, event.ToDevice, 1))
		show(a, event.Target, at(10*pass+3, event.Submit, 0))
		show(a, event.TargetExitData, at(10*pass+4, event.Delete, 1))
	}
	found := a.Revise(true)
	expect.Equal(t, "findings", brief(found), []string{"repeated_mapping u: 20, 1638400 B"})
	expect.Equal(t, "time and saving", []int64{found[0].Time, found[0].Saving}, []int64{20 * 3, 19 * 3})
}

func TestMemoryIsBoundedAndRecentCopiesAreRemembered(t *testing.T) {
	a := analysis.New()
	a.ExpectContent()
	heapAfter := func(from, to int64) uint64 {
		for i := from; i < to; i++ {
			show(a, event.TargetUpdate, at(i, event.ToDevice, uint64(i)))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	const round = 1 << 16
	if early, late := heapAfter(1, round+round/2), heapAfter(round+round/2, 4*round); late > early+early/10 {
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
	show(a, event.TargetUpdate, at(4*round-32_000, event.ToDevice, 1))
	expect.Equal(t, "duplicates", a.Waste().ByKind[analysis.DuplicateTransfer].Count, 1)
}
