package sidecar

import (
	"testing"
	"time"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/shim"
)

// readings gives the times at which a rank's rings are read, in the second after it has settled.
func readings(start time.Time, recordsASecond float64) (times map[int64]bool, fullest uint64) {
	times = map[int64]bool{}
	b, settled := beat{shared: true, period: longestBeat}, time.Unix(1002, 0)
	for now, records := start, uint64(0); now.Before(settled.Add(time.Second)); {
		wait := b.untilNext(now, records)
		if now, records = now.Add(wait), uint64(recordsASecond*wait.Seconds()); now.After(settled) {
			times[now.UnixNano()], fullest = true, max(fullest, records)
		}
	}
	return times, fullest
}

func TestRanksReadTheirRingsAtTheSameMoments(t *testing.T) {
	busy, fullest := readings(time.Unix(1000, 123), 5e6)
	if fullest >= shim.RingRecords/4 {
		t.Errorf("with %d records in its ring, the writer would have asked off the beat", fullest)
	}
	quiet, _ := readings(time.Unix(1000, 456_789_012), 3e5)
	if len(quiet) == 0 || len(quiet) > len(busy)/8 {
		t.Errorf("the quiet rank read %d times, and the busy one %d", len(quiet), len(busy))
	}
	for at := range quiet {
		if at < time.Unix(1003, 0).UnixNano() && !busy[at] {
			t.Errorf("the quiet rank read alone at %d", at)
		}
	}
}

func TestAnIdleRankReadsLessOftenAndStillOnTheBeat(t *testing.T) {
	quiet, _ := readings(time.Unix(1000, 0), 1000)
	idle, _ := readings(time.Unix(1000, 456_789), 0)
	if len(idle) == 0 || len(idle) > len(quiet)/2+1 {
		t.Errorf("the idle rank read %d times, and the quiet one %d", len(idle), len(quiet))
	}
	for at := range idle {
		if at < time.Unix(1003, 0).UnixNano() && !quiet[at] {
			t.Errorf("the idle rank read alone at %d", at)
		}
	}
}

func TestAnIdleSidecarReadsOnceASecondUnlessMetricsAreDueSooner(t *testing.T) {
	for interval, want := range map[time.Duration]time.Duration{time.Minute: longestIdleBeat, time.Second: idleBeat} {
		b, start := newBeat(config.Config{BatchDelay: 5 * time.Second, Metrics: &config.Metrics{Interval: interval}}), time.Unix(0, 0)
		for range 10 {
			b.untilNext(start, 0)
		}
		if got := b.untilNext(start, 0); got != want {
			t.Errorf("with metrics every %v, it waits for %v", interval, got)
		}
		b.untilNext(start, 1)
		if got := b.untilNext(start, 0); got != idleBeat {
			t.Errorf("just after a record, it waits for %v", got)
		}
	}
}
