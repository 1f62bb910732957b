package sidecar

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/omptel/omptel/awake"
	"github.com/omptel/omptel/mapping"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

// The records' clock goes fast. Each step has a span of a new name, and maps ranges that no step did before.
func TestAWeekKeepsFlatMemoryAndExactTotals(t *testing.T) {
	const stepsADay, regionsAStep, bytes = 2000, 10, 2048
	p, _, collector := startPipeline(t, "OMPTEL_SPAN_RATE=0.1")

	now, step := p.reader.Start(), uint64(0)
	thread := shimtest.Thread{Put: func(record shim.Record, text string) {
		now += 1000
		p.mapper.Consume(&shim.Entry{Record: record, Nanos: now, Text: []byte(text)})
	}}
	var heaps []float64
	for range 7 {
		for range stepsADay {
			step++
			span := shim.Scope{ID: thread.NewID(), Step: step}
			thread.Put(shimtest.Record(shim.RecordStep, shim.FlagHome, 0, span), "")
			thread.Put(shimtest.Record(shim.RecordSpan, shim.FlagBegin|shim.FlagHome, 0, span), fmt.Sprint("phase ", step))
			for i := range uint64(regionsAStep) {
				thread.MapToFrom((step*regionsAStep+i)*bytes, 0xd000, bytes)
			}
			thread.Put(shimtest.Record(shim.RecordSpan, shim.FlagEnd, 0, span), "")
			if now += int64(24 * time.Hour / stepsADay); step%50 == 0 {
				p.tick(now, now)
			}
		}
		p.exporter.Flush()
		heaps = append(heaps, liveHeap())
	}
	summary := p.mapper.Finish(mapping.Ending{Time: now, Exited: true})
	p.builder.Finish(nil, summary.Peaks, nil, "")
	p.exporter.Close(awake.Now().Add(testkit.Patience))

	const regions = 7 * stepsADay * regionsAStep
	expect.Equal(t, "copies", collector.Totals()["transfer_to_device"], testkit.Total{Count: regions, Bytes: regions * bytes})
	// The tables fill in the first days. The slack is for batches on their way.
	if settled := max(heaps[2], heaps[3]); heaps[6] > settled+3 {
		t.Errorf("the heap in MB, day by day: %.1f", heaps)
	}
	t.Logf("%d spans; the heap in MB, day by day: %.1f", collector.Count(), heaps)
}
