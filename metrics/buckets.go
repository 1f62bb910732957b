package metrics

import "math"

// explicitBounds are 1 µs, 3 µs, 10 µs and so on to 1,000 s, in nanoseconds.
func explicitBounds() []int64 {
	var bounds []int64
	for bound := int64(1e3); bound < 1e12; bound *= 10 {
		bounds = append(bounds, bound, 3*bound)
	}
	return append(bounds, 1e12)
}

const (
	// scale makes each exponential bucket 19% wider than the last.
	scale = 2
	// The OTLP indexes of the buckets that hold 1 ns and 136 years.
	lowestIndex, highestIndex = -120, 127
)

// exponentialBounds begin with a bucket for 0, and then that of lowestIndex.
func exponentialBounds() []int64 {
	bounds := []int64{0}
	for index := lowestIndex; index <= highestIndex; index++ {
		bounds = append(bounds, int64(1e9*math.Exp2(float64(index+1)/(1<<scale))))
	}
	return bounds
}

func seconds(nanoseconds int64) float64 { return float64(nanoseconds) / 1e9 }
