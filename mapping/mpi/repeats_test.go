package mpi_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/omptel/omptel/testkit/expect"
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
