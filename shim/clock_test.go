package shim

import (
	"testing"
	"time"
)

func TestTheClockFollowsTheWallClock(t *testing.T) {
	for name, test := range map[string]struct{ jump, least, most time.Duration }{
		"a step back is followed slowly":     {-time.Hour, 0, time.Minute},
		"a machine's sleep is taken at once": {time.Hour, time.Hour - time.Minute, time.Hour + time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClock(true, Monotonic, time.Now)
			c.anchor()
			before := c.anchorNanos
			c.wall = func() time.Time { return time.Now().Add(test.jump) }
			if moved := time.Duration(c.nanos(c.anchor()) - before); moved < test.least || moved > test.most {
				t.Errorf("it moved by %v", moved)
			}
		})
	}
}

func TestTicksAreScaledToNanoseconds(t *testing.T) {
	c := newClock(true, Monotonic, time.Now)
	ticks, start := c.read()
	time.Sleep(50 * time.Millisecond)
	later, end := c.read()
	c.anchor()
	if ratio := float64(c.nanos(later)-c.nanos(ticks)) / float64(end-start); ratio < 0.99 || ratio > 1.01 {
		t.Errorf("a duration came out %.3f times as long", ratio)
	}
}
