package spans_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/omptel/omptel/keep"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit/expect"
)

// program is a random one. Each trouble comes in every so many passes of its main loop, or with 0 never.
type program struct {
	Rate                          float64
	Ranks, Passes, Regions        int
	Steps, DeviceTime             bool
	Pause                         time.Duration
	Burst, Stall, Fail, Flush     int
	SecondThread                  int
	BurstRegions, StallsInAKernel int
}

func randomProgram(random *rand.Rand) program {
	of := func(choices ...int) int { return choices[random.IntN(len(choices))] }
	return program{
		Rate: float64(of(10, 1000, 1000, 5000)), Ranks: of(1, 4), Passes: 2000, Regions: of(1, 2, 5),
		Steps: of(0, 1, 1) == 1, DeviceTime: of(0, 0, 1) == 1, Pause: time.Duration(of(0, 20, 500, 3000)) * time.Microsecond,
		Burst: of(0, 64, 100), Stall: of(0, 2, 16, 700), Fail: of(0, 0, 1, 50), Flush: of(0, 1, 400), SecondThread: of(0, 0, 1, 30),
		BurstRegions: of(30, 300), StallsInAKernel: of(0, 1),
	}
}

// play runs the program, with its loops noticed or not, and returns how many regions it ran.
func (p program) play(loops bool) (r *run, regions uint64) {
	options := defaults()
	options.Rate, options.Launched, options.Size = p.Rate, p.Ranks > 1, p.Ranks
	r = start(options)
	r.Put(shim.Record{Kind: shim.RecordMPIFunction}, "MPI_Barrier")
	r.Put(shim.Record{Kind: shim.RecordMPIFunction}, "MPI_Bcast")
	if p.DeviceTime {
		r.startDeviceTime()
	}
	second, pass := r.thread(1), 0
	one := func() {
		pass++
		due := func(every int) bool { return every > 0 && pass%every == 0 }
		if p.Steps {
			r.beginStep(uint64(pass))
		}
		count := p.Regions
		if due(p.Burst) {
			count += p.BurstRegions
		}
		r.tinyRegions(count)
		if regions += uint64(count); due(p.SecondThread) {
			second.MapToFrom(0xb000, 0xe000, 128)
			regions++
		}
		if due(p.Stall) && p.StallsInAKernel == 1 {
			r.regionOf(20 * time.Millisecond)
			regions++
		} else if due(p.Stall) {
			r.now += int64(20 * time.Millisecond)
		}
		if due(p.Fail) {
			r.Put(shimtest.Record(shim.RecordMPIBegin, shimtest.Begin, 1, shim.MPIBegin{}), "")
			r.Put(shimtest.Record(shim.RecordMPIEnd, shimtest.End, 5, shim.MPIEnd{}), "it failed")
		}
		if due(p.Flush) {
			r.Put(shim.Record{Kind: shim.RecordFlush}, "")
		}
		r.pass(p.Pause)
	}
	for pass < p.Passes {
		if loops {
			r.memory.Repeat(0, min(50, p.Passes-pass), one)
		} else {
			one()
		}
	}
	return r, regions
}

// busyTimes gives the time of each operation and of the steps, folded or not.
func busyTimes(all []spans.Span) map[string]int64 {
	times := map[string]int64{}
	for i := range all {
		s := &all[i]
		if role := attribute(s, spans.KeyRole).Text; role == "" || role == spans.RoleStep {
			times[role+attribute(s, spans.KeyOperation).Text+attribute(s, spans.KeyMPIOperation).Text] += s.End - s.Start
		}
	}
	return times
}

func TestAnyProgramStaysWithinTheBudgetWithExactTotals(t *testing.T) {
	for seed := range uint64(24) {
		p := randomProgram(rand.New(rand.NewPCG(seed, 24)))
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			t.Logf("%+v", p)
			var times [2]map[string]int64
			for i, loops := range []bool{false, true} {
				r, regions := p.play(loops)
				all := r.finishWell(t)
				checkBudget(t, all, max(p.Rate/float64(p.Ranks), min(p.Rate, 10)))
				sums := totalsOf(all)
				expect.Equal(t, "regions", sums["target"].Count, regions)
				if p.Steps {
					expect.Equal(t, "steps", sums[spans.RoleStep].Count, uint64(p.Passes))
					expect.Equal(t, "steps with a length", r.decoded.steps, uint64(p.Passes))
				}
				if p.DeviceTime {
					expect.Equal(t, "kernels", sums["kernel"].Count, sums["submit"].Count)
					expect.Equal(t, "the device's copies", sums["device_copy"].Bytes, 2*sums["transfer_to_device"].Bytes)
				}
				times[i] = busyTimes(all)
			}
			expect.Equal(t, "times with loops added up", times[1], times[0])
		})
	}
}

func checkBudget(t *testing.T, all []spans.Span, rate float64) {
	t.Helper()
	// The program's sums are of one region, one call and the steps. The rest is the table of contents.
	const spansInARound, closing = 12, 40
	var whole, sums float64
	for i := range all {
		if isFolded(&all[i]) {
			sums++
		} else {
			whole++
		}
	}
	process := with(all, spans.KeyRole, spans.RoleProcess)[0]
	seconds := float64(process.End-process.Start) * 1e-9
	if most := keep.FirstSpans + 1.2*rate*seconds + closing; whole > most {
		t.Errorf("%v whole spans in %.1f s, and not at most %.0f", whole, seconds, most)
	}
	if most := 0.1*rate*seconds + spansInARound*(2+math.Floor(seconds/5)); sums > most {
		t.Errorf("%v sums in %.1f s, and not at most %.0f", sums, seconds, most)
	}
}

func TestALoopsPassesAreAddedUpButNotASlowOne(t *testing.T) {
	const passes, slow = 30_000, 20_000
	r, pass := start(defaults()), 0
	r.memory.Repeat(0, passes, func() {
		took := 10 * time.Microsecond
		if pass++; pass == slow {
			took = 50 * time.Millisecond
		}
		r.regionOf(took)
		r.pass(0)
	})
	if whole := r.slowRegionsSentWhole(t); whole != 1 || totalsOf(r.sent)["target"].Count != passes {
		t.Errorf("%d slow regions, and totals %v", whole, totalsOf(r.sent))
	}
	if most := keep.FirstSpans + 100; r.decoded.regions > most {
		t.Errorf("%d regions were decoded, and not at most %d", r.decoded.regions, most)
	}
}
