package mpi_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
	"github.com/omptel/omptel/testkit/expect"
	"github.com/omptel/omptel/totals"
)

// playLoop runs a random loop whose receives may stay open into the next pass, or through all of
// them. Each element of sums is a pass that stands for so many. It returns the ids of the last pass.
func playLoop(seed uint64, sums ...int64) (ids []uint64) {
	const handles, lasting = 4, 9
	random, r := rand.New(rand.NewPCG(seed, 0)), newMPIRank(0)
	// Each handle is posted once in a pass and completed once, in any order.
	actions, open := random.Perm(3*handles), map[uint64]bool{}
	r.post(lasting, 1, 0)
	for _, times := range sums {
		r.repeats, ids = times-1, nil
		for _, action := range actions {
			handle := uint64(1 + action%handles)
			switch tag := int32(handle / 4); {
			case action < handles:
				r.post(handle, 1, tag)
				open[handle] = true
			case action >= 2*handles:
				ids = append(ids, r.send(tag))
			case open[handle]:
				ids = append(ids, r.wait(handle, tag))
			}
		}
	}
	return append(ids, r.wait(lasting, 0))
}

func TestIDsAfterASumAreThoseOfARankThatSawEveryPass(t *testing.T) {
	for seed := range uint64(200) {
		want := playLoop(seed, slices.Repeat([]int64{1}, 15)...)
		if slices.Contains(want, 0) {
			t.Fatalf("seed %d: some message has no id: %x", seed, want)
		}
		expect.Equal(t, "ids", playLoop(seed, 1, 1, 7, 5, 1), want)
	}
}

func TestASumHasNoIDAndNeitherHasAThreadThatSharesItsChannel(t *testing.T) {
	r := newMPIRank(1)
	r.send(0)
	r.repeats = 9
	summed := r.send(0)
	r.repeats, r.ring = 0, 1
	if shared, own := r.send(0), r.send(1); summed != 0 || shared != 0 || own == 0 {
		t.Errorf("got ids %x, %x and %x", summed, shared, own)
	}
}

// sampleOfBarriers returns the sampled meetings of a loop, and how many passes were decoded.
func sampleOfBarriers(passes, work int64, fold bool) (sample []event.Meeting, decoded int) {
	const barrier = int32(shim.RoleControl + 1)
	r := newMPIRank(0)
	r.mapper.Consume(&shim.Entry{Record: shim.Record{Kind: shim.RecordMPIFunction}, Text: []byte("MPI_Barrier")})
	var meetings totals.Meetings
	r.onCall = meetings.Add
	pass := []shim.Record{
		shimtest.Record(shim.RecordMPIBegin, 0, barrier, shim.MPIBegin{Comm: worldHandle}),
		shimtest.Record(shim.RecordMPIEnd, 0, 0, shim.MPIEnd{}),
	}
	for ; passes > 0; decoded++ {
		times := int64(1)
		if fold {
			times = max(1, r.mapper.Foldable(0, pass, passes))
		}
		r.repeats, passes = times-1, passes-times
		r.entry.Nanos += times*work - 1
		r.put(pass[0])
		r.entry.Nanos += times - 1
		r.put(pass[1])
	}
	for _, kept := range meetings.Sample() {
		sample = append(sample, kept.Meeting)
	}
	return sample, decoded
}

func TestSumsLeaveTheSampleOfMeetingsAsItIs(t *testing.T) {
	const passes, work = 200_000, 100_000
	want, _ := sampleOfBarriers(passes, work, false)
	got, decoded := sampleOfBarriers(passes, work, true)
	expect.Equal(t, "sample", got, want)
	if len(want) != 256 || decoded > passes/15 {
		t.Errorf("sampled %d meetings, and decoded %d passes", len(want), decoded)
	}
}

func TestTheSampleOfAShortRunCostsFewDecodedPasses(t *testing.T) {
	const passes, work = 10_000, 25_000 // a quarter of a second, which earns 128 meetings
	want, _ := sampleOfBarriers(passes, work, false)
	got, decoded := sampleOfBarriers(passes, work, true)
	expect.Equal(t, "sample", got, want)
	if len(want) < 100 || decoded > 500 {
		t.Errorf("sampled %d meetings, and decoded %d passes", len(want), decoded)
	}
}

func TestAPassThatMakesACommunicatorOrRunsInsideACallIsNotSummed(t *testing.T) {
	r := newMPIRank(0)
	foldable := func(ring int, role shim.MPIRole) int64 {
		return r.mapper.Foldable(ring, []shim.Record{shimtest.Record(shim.RecordMPIBegin, 0, int32(role), shim.MPIBegin{Comm: worldHandle})}, 9)
	}
	r.begin(shim.RoleWait, 0, 0)
	expect.Equal(t, "passes", []int64{foldable(1, shim.RoleSend), foldable(1, shim.RoleDuplicate), foldable(0, shim.RoleSend)}, []int64{9, 0, 0})
}
