package sidecar

import (
	"testing"
	"time"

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
