package mpi_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
	"github.com/omptel/omptel/testkit/expect"
)

// The numbers of a ringRank's functions.
const (
	callSend int32 = iota
	callBarrier
	callReduce
	callBroadcast
	callDuplicate
	callWait
)

type timedMeeting struct {
	event.Meeting
	Start, End int64
}

// ringRank writes a rank's calls to real rings, on a made-up clock. It is also the stage and the keeper that read them.
type ringRank struct {
	memory *shimtest.Memory
	random *rand.Rand
	now    uint64

	allowsSums bool
	decoded    int
	meetings   []timedMeeting
}

func newRingRank(seed uint64, allowsSums bool) *ringRank {
	r := &ringRank{memory: shimtest.NewMemory(2), random: rand.New(rand.NewPCG(seed, 0)), now: 1e9, allowsSums: allowsSums}
	r.memory.Header.StartTime, r.memory.Header.StartMonotonic = r.now, r.now
	for _, function := range []struct {
		name string
		role shim.MPIRole
	}{
		{"MPI_Send", shim.RoleSend}, {"MPI_Barrier", shim.RolePlain}, {"MPI_Reduce", shim.RoleRooted},
		{"MPI_Bcast", shim.RoleRooted}, {"MPI_Comm_dup", shim.RoleDuplicate}, {"MPI_Waitall", shim.RoleWait},
	} {
		r.memory.Put(0, shim.Record{Time: r.now, Kind: shim.RecordMPIFunction, Code: int32(function.role)}, function.name)
	}
	r.put(0, shimtest.Record(shim.RecordMPIWorld, 0, shim.SightAll, shim.MPIWorld{World: worldHandle, Self: 2, Size: 3}))
	return r
}

func (r *ringRank) put(ring int, record shim.Record) {
	r.now += 1 + r.random.Uint64N(5000)
	record.Time = r.now
	r.memory.Put(ring, record, "")
}

func (r *ringRank) begin(ring int, function int32) {
	r.put(ring, shimtest.Record(shim.RecordMPIBegin, shim.FlagBegin, function, shim.MPIBegin{Comm: worldHandle}))
}

func (r *ringRank) end(ring int) {
	r.put(ring, shimtest.Record(shim.RecordMPIEnd, shim.FlagEnd, 0, shim.MPIEnd{}))
}

func (r *ringRank) loop(passes int, functions ...int32) {
	r.memory.Repeat(0, passes, func() {
		for _, function := range functions {
			r.begin(0, function)
			r.end(0)
		}
	})
}

func (r *ringRank) read(t *testing.T) {
	t.Helper()
	reader, err := shim.NewReaderOn(r.memory.Bytes, func() int64 { return int64(r.now) }, func() time.Time { return time.Unix(0, int64(r.now)) })
	if err != nil {
		t.Fatal(err)
	}
	mapper := mapping.New(mapping.Options{Handler: event.Join(r), Start: reader.Start(), Nanos: reader.Nanos, Notify: func(string) {}})
	mapping.NewFeed(reader, mapper, r).Drain(true)
}

func (r *ringRank) Call(*event.Call) { r.decoded++ }

func (r *ringRank) Meeting(m event.Meeting, start, end int64) {
	r.meetings = append(r.meetings, timedMeeting{m, start, end})
}

func (*ringRank) IsBusy() bool                            { return true }
func (*ringRank) QuietSteps(uint64, []event.Forecast) int { return 0 }

func (r *ringRank) QuietUntil(now int64) int64 {
	if r.allowsSums {
		return math.MaxInt64
	}
	return now
}

func TestSumsGiveEveryMeetingItsOwnWorkAndTimes(t *testing.T) {
	const passes = 300
	for seed := range uint64(16) {
		play := func(allowsSums bool) *ringRank {
			r := newRingRank(seed, allowsSums)
			functions := []int32{callBarrier}
			for range r.random.IntN(6) {
				functions = append(functions, r.random.Int32N(callBroadcast+1))
			}
			r.random.Shuffle(len(functions), func(i, j int) { functions[i], functions[j] = functions[j], functions[i] })
			if seed%4 == 0 { // another thread listens all along
				r.begin(1, callWait)
			}
			r.loop(passes, functions...)
			r.loop(1, callSend, callBarrier)
			r.read(t)
			return r
		}
		want, got := play(false), play(true)
		if len(want.meetings) <= passes || got.decoded > want.decoded/20 {
			t.Fatalf("seed %d: %d meetings, and %d of %d calls were decoded", seed, len(want.meetings), got.decoded, want.decoded)
		}
		expect.Equal(t, "meetings", got.meetings, want.meetings)
	}
}

func TestAnotherThreadsCallInTheMiddleOfALoopLeavesTheMeetingsAsTheyAre(t *testing.T) {
	for _, other := range []int32{callSend, callWait} {
		play := func(allowsSums bool) []timedMeeting {
			r, pass := newRingRank(1, allowsSums), 0
			r.memory.Repeat(0, 300, func() {
				r.begin(0, callSend)
				r.end(0)
				r.begin(0, callBarrier)
				if pass++; pass == 100 {
					r.begin(1, other)
				}
				r.end(0)
				r.put(0, shim.Record{Kind: shim.RecordLent}) // which is not on the timeline
			})
			r.read(t)
			return r.meetings
		}
		expect.Equal(t, "meetings", play(true), play(false))
	}
}

func TestAPassThatMakesACommunicatorOrRunsInsideACallIsNotSummed(t *testing.T) {
	const passes = 100
	making, inside := newRingRank(0, true), newRingRank(0, true)
	making.loop(passes, callDuplicate)
	making.read(t)
	inside.begin(0, callWait)
	inside.loop(passes, callSend)
	inside.read(t)
	expect.Equal(t, "decoded calls", []int{making.decoded, inside.decoded}, []int{passes, passes})
}
