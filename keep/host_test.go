package keep

import (
	"testing"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/testkit/expect"
)

func hostCode(start, length, usual time.Duration) *Candidate {
	return &Candidate{Timing: event.Timing{Start: int64(start), End: int64(start + length)}, Spans: 1, Usual: int64(usual)}
}

func TestAShortRunShowsOnlyStallsOfHostCode(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		stretch *Candidate
		want    Verdict
	}{
		"the start-up":       {hostCode(0, 900*ms, 0), Fold},
		"a usual gap":        {hostCode(time.Second, 400*ms, 390*ms), Fold},
		"a busy machine":     {hostCode(time.Second, 50*ms, ms), Fold},
		"a stall":            {hostCode(time.Second, 400*ms, ms), Whole},
		"a usual gap, later": {hostCode(time.Minute, 400*ms, 390*ms), Whole},
	} {
		verdict, _ := New(Options{Rate: 1000}).JudgeHostCode(c.stretch)
		expect.Equal(t, name, verdict, c.want)
	}
}

// The process makes 9 spans a second of the 10 that it may, and as many long stretches.
func TestHostCodeTakesOnlyWhatTheBudgetCanSpare(t *testing.T) {
	const rate, period, length = 10, time.Second / 9, time.Hour
	c := New(Options{Rate: rate})
	var events, stretches int
	for now := time.Duration(0); now < length; now += period {
		if verdict, _ := c.JudgeHostCode(hostCode(now, period-1, period-1)); verdict != Fold {
			stretches++
		}
		if verdict, _ := c.Judge(hostCode(now+period-1, 1, 1)); verdict == Fold {
			t.Fatalf("an event was folded after %v", now)
		}
		events++
	}
	if most := FirstSpans + earnings*rate*length.Seconds(); stretches == 0 || float64(events+stretches) > most {
		t.Errorf("%d events and %d stretches were sent, and %.0f spans are allowed", events, stretches, most)
	}
}
