package shim_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
	"github.com/omptel/omptel/testkit/expect"
)

// foldAll lets the reader add up every pass that it finds usual.
type foldAll struct{}

func (foldAll) Study(int, []shim.Record) shim.Study                 { return shim.Study{} }
func (foldAll) Foldable(_ int, passes, _ int64) (most, until int64) { return passes, math.MaxInt64 }
func (foldAll) Folding(int, shim.Sum)                               {}
func (foldAll) Folded(shim.Sum)                                     {}

const (
	loopPasses = 1000
	usualGap   = 100
)

// handed is what the reader gave for one of a loop's three records.
type handed struct {
	Count, Time, Longest int64
}

// readLoop writes a loop with the nanoseconds before each record that gap gives, and lets damage change the ring.
func readLoop(t *testing.T, gap func(pass, index int) uint64, damage func([]shim.Record)) (all [3]handed, entries int) {
	t.Helper()
	memory := shimtest.NewMemory(1)
	now := memory.Header.StartTime
	start := int64(now)
	reader, err := shim.NewReaderOn(memory.Bytes, func() int64 { return int64(now) }, func() time.Time { return time.Unix(0, int64(now)) })
	if err != nil {
		t.Fatal(err)
	}
	reader.Folder = foldAll{}
	pass := 0
	memory.Repeat(0, loopPasses, func() {
		for index := range all {
			record := numbered(index)
			now += gap(pass, index)
			record.Time = now
			memory.Put(0, record, "")
		}
		pass++
	})
	damage(memory.Records)
	shimtest.Drain(reader, func(e *shim.Entry) {
		h := &all[e.Code]
		if h.Count, h.Time = h.Count+e.Repeats+1, h.Time+e.Nanos-start; e.Repeats == 0 {
			h.Longest = max(h.Longest, e.Nanos-start)
		}
		start, entries = e.Nanos, entries+1
	})
	return all, entries
}

func TestAddedUpPassesKeepTheirTimesAndASlowOneComesByItself(t *testing.T) {
	const stall = 1_000_000
	got, entries := readLoop(t, func(pass, index int) uint64 {
		if pass == 500 && index == 1 {
			return stall
		}
		return usualGap * uint64(index+1)
	}, func([]shim.Record) {})
	expect.Equal(t, "records", got, [3]handed{
		{loopPasses, loopPasses * usualGap, usualGap},
		{loopPasses, (loopPasses-1)*2*usualGap + stall, stall},
		{loopPasses, loopPasses * 3 * usualGap, 3 * usualGap},
	})
	if entries > 30 {
		t.Errorf("%d records were decoded", entries)
	}
}

func TestATimeThatIsALittleTooLateIsNotAddedUp(t *testing.T) {
	const late = 10 * usualGap
	got, _ := readLoop(t, func(int, int) uint64 { return usualGap }, func(records []shim.Record) {
		times := slices.IndexFunc(records, func(r shim.Record) bool { return r.Kind == shim.RecordTimes })
		shim.PayloadOf[[shim.PayloadWords]uint64](&records[times+200])[1] += late
	})
	expect.Equal(t, "the longest that came by itself", got[1].Longest, usualGap+late)
}

func TestADamagedTimeIsNotAddedUp(t *testing.T) {
	got, _ := readLoop(t, func(int, int) uint64 { return usualGap }, func(records []shim.Record) {
		times := slices.IndexFunc(records, func(r shim.Record) bool { return r.Kind == shim.RecordTimes })
		shim.PayloadOf[[shim.PayloadWords]uint64](&records[times+200])[1] = 1
	})
	for index, h := range got {
		if h.Count != loopPasses || h.Time < (loopPasses-1)*usualGap || h.Time > (loopPasses+1)*usualGap {
			t.Errorf("record %d: %+v", index, h)
		}
	}
}
