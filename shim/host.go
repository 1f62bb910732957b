package shim

// The kinds of records that host/host_layout.h defines.
const (
	RecordJoin Kind = RecordFirstHost + iota
	RecordParallel
)

// ParallelRingBits is how many low bits of a Parallel's ID give the ring that began it.
const ParallelRingBits = 9

// After a thread's first ExactRegions, the wait of a region under ShortRegionTicks is an estimate.
const (
	ExactRegions     = 10000
	ShortRegionTicks = 1 << 15
)

// Parallel is the payload of RecordParallel and RecordJoin.
type Parallel struct {
	ID, Code, Location, WaitTicks, Path uint64
}
