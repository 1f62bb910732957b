package shim_test

import (
	"testing"

	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
)

func TestGoMirrorsTheHostRecords(t *testing.T) {
	shimtest.Mirror{
		Structs: map[string]any{"parallel": &shim.Parallel{}},
		Constants: map[string]any{
			"RECORD_PARALLEL": shim.RecordParallel, "RECORD_JOIN": shim.RecordJoin, "PARALLEL_RING_BITS": shim.ParallelRingBits,
			"EXACT_REGIONS": shim.ExactRegions, "SHORT_REGION_TICKS": shim.ShortRegionTicks,
		},
	}.Check(t, "host/host_layout.h")
}
