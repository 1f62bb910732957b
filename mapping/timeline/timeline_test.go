package timeline_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/timeline"
	"github.com/omptel/omptel/testkit/expect"
)

const start, host = 1000, "host"

// process adds up the stretches by name, and checks that each begins where the last one ended.
type process struct {
	*timeline.Timeline
	t        *testing.T
	now, end int64
	times    map[string]int64
}

func newProcess(t *testing.T) *process {
	t.Helper()
	p := &process{t: t, now: start, end: start, times: map[string]int64{}}
	p.Timeline = timeline.New(event.Join(adder{p: p}), start)
	return p
}

type adder struct {
	p *process
}

func (a adder) Stretch(s *event.Stretch) {
	if s.Start != a.p.end || s.End < s.Start {
		a.p.t.Fatalf("a stretch from %d to %d follows one that ended at %d", s.Start, s.End, a.p.end)
	}
	name := host
	if s.At != nil {
		name = s.At.Name
	}
	if s.End > s.Start {
		a.p.times[name] += s.End - s.Start
	}
	a.p.end = s.End
}

func (p *process) spend(ring int, a timeline.Activity, time int64) {
	stay := p.Enter(ring, a, p.now)
	p.now += time
	p.Leave(stay, p.now)
}

var (
	initialize = timeline.Activity{Kind: timeline.SetUp, Name: "MPI_Init"}
	finalize   = timeline.Activity{Kind: timeline.SetUp, Name: "MPI_Finalize", Collective: true}
	receive    = timeline.Activity{Kind: timeline.Waiting, Name: "MPI_Recv", Receives: true}
	send       = timeline.Activity{Kind: timeline.Waiting, Name: "MPI_Send"}
	barrier    = timeline.Activity{Kind: timeline.Waiting, Name: "MPI_Barrier", Collective: true}
	test       = timeline.Activity{Kind: timeline.Waiting, Name: "MPI_Test"}
)

// modelStay is a stay whose own time is counted one nanosecond at a time.
type modelStay struct {
	*timeline.Stay
	own int64
}

type modelThread struct {
	stays []*modelStay
	// parts is its host time, and the own times that the timeline gave its stays.
	parts int64
}

func (m *modelThread) leave(p *process, at int) {
	stay := m.stays[at]
	own := p.Leave(stay.Stay, p.now)
	expect.Equal(p.t, "own time", own, stay.own)
	m.parts, m.stays = m.parts+own, append(m.stays[:at], m.stays[at+1:]...)
}

// tick passes one nanosecond, and returns the name of what it belongs to.
func tick(threads []modelThread) (name string) {
	name, highest := host, timeline.Enclosure
	for i := range threads {
		stays := threads[i].stays
		if len(stays) == 0 {
			threads[i].parts++
			continue
		}
		innermost := stays[len(stays)-1]
		innermost.own++
		if innermost.Kind >= highest {
			name, highest = innermost.Name, innermost.Kind
		}
	}
	return name
}

func TestEachMomentOfAThreadAndOfTheProcessBelongsToOneThing(t *testing.T) {
	kinds := []timeline.Activity{{Kind: timeline.Enclosure, Name: "parallel"}, {Kind: timeline.Offload, Name: "target"}, send}
	for seed := range uint64(300) {
		random, p, want := rand.New(rand.NewPCG(seed, 0)), newProcess(t), map[string]int64{}
		threads := make([]modelThread, 1+random.IntN(4))
		for range 100 {
			for range random.IntN(4) {
				want[tick(threads)]++
				p.now++
			}
			ring := random.IntN(len(threads))
			if m := &threads[ring]; len(m.stays) > 0 && random.IntN(3) > 0 {
				m.leave(p, random.IntN(len(m.stays))) // some runtimes end regions out of order
			} else {
				m.stays = append(m.stays, &modelStay{Stay: p.Enter(ring, kinds[random.IntN(len(kinds))], p.now)})
			}
		}
		for i := range threads {
			for len(threads[i].stays) > 0 {
				threads[i].leave(p, 0)
			}
			expect.Equal(t, fmt.Sprint("seed ", seed, ": a thread's parts"), threads[i].parts, p.now-start)
		}
		p.Finish(p.now)
		expect.Equal(t, fmt.Sprint("seed ", seed, ": the process's parts"), p.times, want)
		expect.Equal(t, "waited", p.Waited(), want[send.Name])
	}
}

func TestTimesInAnyOrderStillFillTheRunOnce(t *testing.T) {
	const length = 10_000
	for seed := range uint64(300) {
		random, p := rand.New(rand.NewPCG(seed, 0)), newProcess(t)
		moment := func() int64 { return start + random.Int64N(length) }
		for range 30 {
			stay := p.Enter(random.IntN(3), []timeline.Activity{initialize, receive, barrier}[random.IntN(3)], moment())
			p.Poll(random.IntN(3), timeline.Run{
				Activity: test, Start: moment(), End: moment(), Count: 9, Added: random.Int64N(length), First: true, Last: true,
			})
			p.EndPolls(random.IntN(3), moment(), true)
			p.Leave(stay, moment())
		}
		p.Finish(start + length)
		if p.end != start+length || p.Waited() > length {
			t.Fatalf("seed %d: the stretches end at %d, and %d of them is waiting", seed, p.end, p.Waited())
		}
	}
}

func TestAListenerDoesNotMakeItsRankWait(t *testing.T) {
	for name, test := range map[string]struct {
		worker, listener int
		call             timeline.Activity
	}{
		"a second thread listens":           {0, 1, barrier},
		"it listens beside messages":        {0, 1, send},
		"the thread that began MPI listens": {1, 0, barrier},
	} {
		p := newProcess(t)
		p.spend(0, initialize, 5)
		for range 3 { // it serves a request now and then
			listening := p.Enter(test.listener, receive, p.now)
			p.now += 100
			p.spend(test.worker, test.call, 7)
			expect.Equal(t, name, []any{listening.Listening, p.Leave(listening, p.now)}, []any{true, int64(107)})
			p.spend(test.listener, send, 1)
		}
		p.Finish(p.now)
		expect.Equal(t, name, p.times, map[string]int64{"MPI_Init": 5, test.call.Name: 21, host: 303})
		expect.Equal(t, name, p.Waited(), 21)
	}
}

func TestThreadsThatDoTheRanksMessagesAreNoListeners(t *testing.T) {
	p := newProcess(t)
	p.spend(0, initialize, 5)
	p.spend(1, receive, 10) // the main thread only waits for this one to end
	inTeam := receive
	inTeam.InTeam = true
	stay := p.Enter(2, inTeam, p.now)
	p.now += 20
	p.spend(0, inTeam, 30)
	p.Leave(stay, p.now)
	expect.Equal(t, "waited", p.Waited(), 60)
}

func TestACallInsideFinalizeIsCountedOnceAndIsNoWaiting(t *testing.T) {
	p := newProcess(t)
	outer := p.Enter(0, finalize, p.now)
	p.now += 3
	p.spend(0, receive, 100)
	expect.Equal(t, "own time and waiting", []int64{p.Leave(outer, p.now), p.Waited()}, []int64{3, 0})
	expect.Equal(t, "parts", p.times, map[string]int64{"MPI_Finalize": 3, "MPI_Recv": 100})
}

func TestALoopThatPollsWaitsOnlyIfItFindsSomething(t *testing.T) {
	for found, want := range map[bool]int64{true: 1000, false: 100} {
		p := newProcess(t)
		p.Poll(0, timeline.Run{Activity: test, Start: start, End: start + 1000, Count: 50, Added: 100, First: true, Last: true})
		p.Enter(0, test, start+1000)
		polled, between := p.EndPolls(0, start+1000, found)
		expect.Equal(t, "polled, between and waited", []int64{polled, between, p.Waited()}, []int64{want, want - 100, want})
	}
}
