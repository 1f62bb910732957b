package shim

import (
	"math/bits"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// clockSkew is the most that one core's clock can be ahead of another's: some milliseconds on
// any clock. A record that is further ahead was overwritten.
const clockSkew = 1 << 24

// A wall clock that was set back is followed this slowly, so that durations stay true.
const maxSlew = 0.0005

// clock converts the records' times to wall time. Its rate is measured against the monotonic
// clock over the whole run, and it is anchored anew at each Drain.
type clock struct {
	usesTSC        bool
	firstTicks     uint64
	firstMonotonic int64
	anchorTicks    uint64
	anchorNanos    int64
	nanosPerTick   uint64 // times 2^32: converting to and from floating point is slow for each record
	wallOffset     int64  // what we take wall time to be, less monotonic time
	monotonic      func() int64
	wall           func() time.Time
}

func newClock(usesTSC bool, monotonic func() int64, wall func() time.Time) clock {
	c := clock{usesTSC: usesTSC, nanosPerTick: 1 << 32, monotonic: monotonic, wall: wall}
	c.firstTicks, c.firstMonotonic = c.read()
	c.wallOffset = c.trueOffset()
	c.anchorTicks, c.anchorNanos = c.firstTicks, c.firstMonotonic+c.wallOffset
	return c
}

// wallClock can be set wrong, for tests that simulate several nodes on one machine: no namespace
// shifts CLOCK_REALTIME.
func wallClock() func() time.Time {
	offset, _ := time.ParseDuration(os.Getenv("_OMPTEL_TEST_CLOCK_OFFSET"))
	return func() time.Time { return time.Now().Add(offset) }
}

// Monotonic reads CLOCK_MONOTONIC, the records' clock where there is no TSC.
func Monotonic() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
	return now.Nano()
}

// read takes both clocks at as nearly one moment as three tries allow.
func (c *clock) read() (ticks uint64, monotonic int64) {
	if !c.usesTSC {
		monotonic = c.monotonic()
		return uint64(monotonic), monotonic
	}
	narrowest := ^uint64(0)
	for range 3 {
		before, now, after := readTSC(), c.monotonic(), readTSC()
		if after-before < narrowest {
			narrowest, ticks, monotonic = after-before, before+(after-before)/2, now
		}
	}
	return ticks, monotonic
}

// trueOffset errs only downwards, by the time between its two readings.
func (c *clock) trueOffset() int64 {
	return max(c.wall().UnixNano()-c.monotonic(), c.wall().UnixNano()-c.monotonic())
}

// anchor returns the records' clock, and ties it to the wall clock.
func (c *clock) anchor() uint64 {
	ticks, monotonic := c.read()
	if ticks > c.firstTicks {
		c.nanosPerTick = uint64(float64(monotonic-c.firstMonotonic) / float64(ticks-c.firstTicks) * (1 << 32))
	}
	step := c.trueOffset() - c.wallOffset
	if step < int64(time.Second) { // a leap ahead is a machine that slept
		most := int64(maxSlew * float64(monotonic+c.wallOffset-c.anchorNanos))
		step = max(-most, min(step, most))
	}
	c.wallOffset += step
	c.anchorTicks, c.anchorNanos = ticks, monotonic+c.wallOffset
	return ticks
}

func (c *clock) nanos(ticks uint64) int64 {
	since := ticks - c.anchorTicks
	high, low := bits.Mul64(since, c.nanosPerTick)
	high -= c.nanosPerTick & uint64(int64(since)>>63) // which makes the product signed
	return c.anchorNanos + int64(high<<32|low>>32)
}

// ticks is the inverse of nanos.
func (c *clock) ticks(nanos int64) uint64 {
	return c.anchorTicks + uint64(int64(float64(nanos-c.anchorNanos)*(1<<32)/float64(c.nanosPerTick)))
}

func (c *clock) ticksIn(d time.Duration) uint64 { return uint64(d) << 32 / c.nanosPerTick }

func (c *clock) nanosIn(ticks uint64) int64 { return c.nanos(c.anchorTicks+ticks) - c.anchorNanos }
