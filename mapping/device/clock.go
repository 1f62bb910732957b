package device

import (
	"slices"
	"sort"
	"time"
)

const (
	// readingGap is the least time between the readings that are kept, but for the newest.
	readingGap = int64(time.Second)
	// keptReadings reach back past maxWait.
	keptReadings = 1024
)

// reading is one moment on a device's clock, in its own units, and on CLOCK_MONOTONIC.
type reading struct {
	device    uint64
	monotonic int64
}

// clock converts a device's times along the line through the two readings around them. A reading
// comes with every buffer, so however the clock drifts, the error does not add up.
type clock struct{ readings []reading }

func (c *clock) add(r reading) {
	switch n := len(c.readings); {
	case n > 0 && r.device == c.readings[n-1].device:
		return
	case n > 0 && r.device < c.readings[n-1].device: // the device was reset
		c.readings = c.readings[:0]
	case n > 1 && c.readings[n-1].monotonic-c.readings[n-2].monotonic < readingGap:
		c.readings = c.readings[:n-1]
	case n == 2*keptReadings:
		c.readings = slices.Delete(c.readings, 0, keptReadings)
	}
	c.readings = append(c.readings, r)
}

func (c *clock) isSet() bool { return len(c.readings) > 1 }

// newest and monotonic need a clock that is set.
func (c *clock) newest() int64 { return c.readings[len(c.readings)-1].monotonic }

func (c *clock) monotonic(device uint64) int64 {
	const limit = 1 << 60 // whatever the record holds, sums of the result do not overflow
	at := sort.Search(len(c.readings)-2, func(i int) bool { return c.readings[i+1].device >= device })
	from, to := c.readings[at], c.readings[at+1]
	rate := float64(to.monotonic-from.monotonic) / float64(to.device-from.device)
	if device < from.device {
		return from.monotonic - int64(min(float64(from.device-device)*rate, limit))
	}
	return from.monotonic + int64(min(float64(device-from.device)*rate, limit))
}
