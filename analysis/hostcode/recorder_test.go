package hostcode

import (
	"testing"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/testkit/expect"
)

const ms = int64(time.Millisecond)

var (
	kernel   = &event.Point{Name: "target", Number: 1}
	poll     = &event.Point{Name: "MPI_Test", Number: 2}
	parallel = &event.Point{Name: "parallel", Number: 3, Encloses: true}
	pause    = &event.Point{Name: event.Paused, Number: 4, Encloses: true}
)

// run plays the timeline and the sampler. A sample's address is its line, in function "a" below 10 and else in "b".
type run struct {
	*Recorder
	unread   []event.Sample
	frontier int64
	last     *event.Point
	long     []long
}

type long struct {
	From, To int64
	Step     uint64
	Function string
}

func (r *run) Append(to []event.Sample) []event.Sample {
	to, r.unread = append(to, r.unread...), nil
	return to
}

func (*run) Problem() string { return "" }

func (*run) Sites() func(int32) event.Site {
	return func(line int32) event.Site {
		return event.Site{Function: string('a' + min(line/10, 1)), Line: int(line)}
	}
}

func newRun() *run {
	r, process := &run{}, &event.Scope{}
	r.Recorder = New(Options{
		Process: func() *event.Scope { return process },
		Gap:     func() (int64, *event.Point, bool) { return r.frontier, r.last, true },
		Long: func(h *event.HostCode) {
			site, _ := h.Hottest()
			r.long = append(r.long, long{h.Start / ms, h.End / ms, h.Scope.Step, site.Function})
		},
	})
	r.SampleWith(r, func() int64 { return 0 })
	return r
}

func (r *run) sample(line int32, times ...int64) {
	for _, at := range times {
		r.unread = append(r.unread, event.Sample{Time: at * ms, Address: line})
	}
}

func (r *run) in(at *event.Point, until int64) {
	r.Stretch(&event.Stretch{Start: r.frontier, End: until * ms, At: at})
	r.frontier, r.last = until*ms, at
}

func (r *run) gap(until int64, before *event.Point) {
	r.Stretch(&event.Stretch{Start: r.frontier, End: until * ms, After: r.last, Before: before, Times: 1, CanStep: before != poll})
	r.frontier, r.last = until*ms, before
}

func (r *run) step(number uint64, at int64) {
	r.ScopeBegin(&event.Scope{Kind: event.StepScope, Step: number, Timing: event.Timing{Start: at * ms}})
}

func (r *run) byLine() map[int]int64 {
	lines := map[int]int64{}
	for _, c := range r.Sampled().Counts {
		lines[c.Site.Line] += c.Samples
	}
	return lines
}

func TestOnlyGapsAndParallelRegionsAreHostCode(t *testing.T) {
	r := newRun()
	r.sample(4, 35)
	r.sample(1, 1, 9)
	r.sample(2, 10, 19)
	r.sample(3, 25)
	r.gap(10, kernel)
	r.in(kernel, 20)
	r.in(parallel, 30)
	r.in(pause, 40)
	expect.Equal(t, "samples by line", r.byLine(), map[int]int64{1: 2, 3: 1})
}

func TestAnOpenStretchKeepsOnlyCounts(t *testing.T) {
	r := newRun()
	for at := range int64(1000) {
		r.sample(1, at)
		r.Tick((at + 1) * ms)
	}
	expect.Equal(t, "samples that wait", len(r.waiting), 0)
	r.gap(1000, kernel)
	expect.Equal(t, "samples by line", r.byLine(), map[int]int64{1: 1000})
}

func TestAStepCutsAGapAndEachPartHasItsOwnFunction(t *testing.T) {
	r := newRun()
	r.step(1, 0)
	r.in(kernel, 5)
	r.sample(1, 10, 20)
	r.sample(2, 30, 40)
	r.sample(11, 15, 25, 35, 55, 60)
	r.sample(3, 45)
	r.step(2, 50)
	r.gap(70, kernel)
	expect.Equal(t, "the stretches", r.long, []long{{5, 50, 1, "a"}, {50, 70, 2, "b"}})
}

func TestASleepIsNotNamedForAStraySample(t *testing.T) {
	r := newRun()
	r.sample(1, 1, 399)
	r.gap(400, kernel)
	expect.Equal(t, "the stretches", r.long, []long{{0, 400, 0, ""}})
}

func TestSumsPollingAndTheExitAreNoLongStretches(t *testing.T) {
	r := newRun()
	r.Summed(0, 300*ms, func(at int64) int64 { return at })
	r.gap(100, kernel)
	r.in(kernel, 200)
	r.gap(350, poll)
	r.gap(900, poll)
	r.gap(2000, nil)
	expect.Equal(t, "the stretches", r.long, []long{{300, 350, 0, ""}})
}
