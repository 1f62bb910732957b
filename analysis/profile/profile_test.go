package profile_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/analysis/profile"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/testkit/expect"
)

const start = 1000

// program plays events on one thread, unless a test says otherwise.
type program struct {
	*profile.Recorder
	now   int64
	scope *event.Scope
	sites map[int]*event.Site
}

func newProgram() *program {
	return &program{profile.New(start), start, &event.Scope{}, map[int]*event.Site{}}
}

func (p *program) site(line int) *event.Site {
	if p.sites[line] == nil {
		p.sites[line] = &event.Site{File: "/src/a.c", Line: line, Function: "solve"}
	}
	return p.sites[line]
}

func (p *program) take(time int64) event.Timing {
	p.now += time
	return event.Timing{Start: p.now - time, End: p.now}
}

func (p *program) kernel(line int, time int64) {
	r := event.Region{Timing: p.take(time), Kind: event.Target, Site: p.site(line), Scope: p.scope}
	r.Operations = []event.Operation{{Class: event.Class{Kind: event.Submit}, Timing: event.Timing{Start: r.Start, End: r.End - 1}}}
	p.HostDone(&r)
	p.Region(&r)
}

func (p *program) call(function string, line int, timing event.Timing) {
	p.Call(&event.Call{Timing: timing, Function: function, Site: p.site(line), Scope: p.scope})
}

func (p *program) within(s *event.Scope, body func()) {
	s.Start, s.Parent, p.scope = p.now, p.scope, s
	if s.Kind == event.ParallelScope {
		p.ScopeBegin(s)
	} else {
		p.ScopeBegin(s)
	}
	body()
	if s.End, p.scope = p.now, s.Parent; s.Kind == event.ParallelScope {
		p.ScopeLeft(s)
	}
	p.ScopeEnd(s)
}

func (p *program) span(name string, body func()) {
	p.within(&event.Scope{Kind: event.ApplicationScope, Name: name}, body)
}

func (p *program) step(number int) {
	p.scope = &event.Scope{Kind: event.StepScope, Step: uint64(number), Timing: p.take(0)}
	p.ScopeBegin(p.scope)
}

func (p *program) finish(t *testing.T) (result profile.Profile) {
	t.Helper()
	p.Finish(p.now)
	encoded := p.Encode(p.now)
	if err := json.Unmarshal([]byte(encoded), &result); err != nil || len(encoded) > profile.MaxBytes {
		t.Fatalf("%d bytes: %v", len(encoded), err)
	}
	return result
}

// times names each part by its lines: "3" is at one, and "3-4" between two.
func times(p profile.Profile, parts []profile.Part) map[string]int64 {
	line := func(index int) int { return append([]profile.Point{{}}, p.Points...)[index].Line }
	all := map[string]int64{}
	for _, part := range parts {
		name := fmt.Sprint(line(part.After), "-", line(part.Before))
		if part.At != 0 {
			name = fmt.Sprint(line(part.At))
		}
		all[name] += part.Time
	}
	return all
}

func TestHostTimeIsSplitByWhatBoundsIt(t *testing.T) {
	p := newProgram()
	p.now += 7
	for range 3 {
		p.kernel(1, 100)
		p.now += 20
		p.within(&event.Scope{Kind: event.ParallelScope, Site: p.site(2)}, func() {
			p.now += 30
			p.kernel(3, 100)
			p.now += 10
		})
		p.now += 5
	}
	p.Pause(true, p.now)
	p.Pause(false, p.take(50).End)
	p.now += 4
	got := p.finish(t)
	expect.Equal(t, "parts", times(got, got.Host), map[string]int64{"0-1": 7, "1-2": 60, "2": 120, "2-1": 10, "2-0": 5, "0": 50, "0-0": 4})
	expect.Equal(t, "the largest", got.Host[0], profile.Part{At: 1, Count: 3, Time: 120, Shortest: 140})
}

func TestTimeBetweenPollsIsTheHosts(t *testing.T) {
	p := newProgram()
	p.now += 6
	first := p.take(1000)
	second := event.Timing{Start: first.Start + 10, End: first.End}
	p.now += 30
	p.kernel(3, 5) // a run is reported after what ends it
	p.Call(&event.Call{Timing: first, Function: "MPI_Test", Site: p.site(1), Polls: 50, PollTime: 100})
	p.Call(&event.Call{Timing: second, Function: "MPI_Iprobe", Site: p.site(2), Polls: 50, PollTime: 300})
	got := p.finish(t)
	expect.Equal(t, "parts", times(got, got.Host), map[string]int64{"0-1": 6, "1-2": 9, "2-1": 591, "1-3": 30})
}

func TestGapsAreTheTimeThatNoThreadCovers(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		// Each call is on a line of its own, and no two times are equal.
		const calls, length = 12, 3000
		moments := random.Perm(length / 100)
		slices.Sort(moments[:2*calls])
		for range 5 {
			i, j := random.IntN(2*calls), random.IntN(2*calls)
			moments[i], moments[j] = moments[j], moments[i]
		}
		var timings []event.Timing
		for pair := range slices.Chunk(moments[:2*calls], 2) {
			timings = append(timings, event.Timing{Start: start + 50 + 100*int64(slices.Min(pair)), End: start + 50 + 100*int64(slices.Max(pair))})
		}
		slices.SortFunc(timings, func(a, b event.Timing) int { return cmp.Compare(a.Start, b.Start) })
		want, after, covered := map[string]int64{}, 0, int64(start)
		for i, timing := range timings {
			if timing.Start > covered {
				want[fmt.Sprint(after, "-", i+1)] = timing.Start - covered
			}
			if timing.End > covered {
				after, covered = i+1, timing.End
			}
		}
		want[fmt.Sprint(after, "-0")] = start + length - covered

		p := newProgram()
		for _, i := range random.Perm(calls) {
			p.call("MPI_Recv", i+1, timings[i])
		}
		p.now = start + length
		got := p.finish(t)
		expect.Equal(t, fmt.Sprint("seed ", seed), times(got, got.Host), want)
	}
}

func TestASlowStepSaysWhatWasDifferent(t *testing.T) {
	for name, test := range map[string]struct {
		head, kernel, tail int64
		want               map[string]int64
	}{
		"a kernel":              {kernel: 50_000, want: map[string]int64{"1": 50_000}},
		"before its first site": {head: 50_000, want: map[string]int64{"2-1": 50_000}},
		"after its last site":   {tail: 50_000, want: map[string]int64{"2-1": 50_000}},
	} {
		p := newProgram()
		for step := int64(1); step <= 1000; step++ {
			var slow int64
			if step == 700 {
				slow = 1
			}
			p.step(int(step))
			p.now += slow * test.head
			p.kernel(1, 900+slow*test.kernel)
			p.call("MPI_Barrier", 2, p.take(100))
			p.now += slow * test.tail
		}
		p.call("MPI_Finalize", 3, p.take(1_000_000))
		got := p.finish(t)
		steps, slowest := got.Steps, got.Steps.Slowest[0]
		expect.Equal(t, name, []int64{steps.Count, steps.Median / 10, int64(slowest.Step), slowest.Time}, []int64{1000, 100, 700, 51_000})
		expect.Equal(t, name, times(got, slowest.Extra), test.want)
		expect.Equal(t, "the series", []int64{steps.Stride, steps.Times[0], steps.Times[699/16], steps.Times[62]}, []int64{16, 1000, 1000 + 50_000/16, 1000})
	}
}

func TestASpanKeepsWhatRunsInLaterSteps(t *testing.T) {
	p := newProgram()
	p.span("solve", func() {
		for step := range 2 {
			p.step(step + 1)
			p.span("halo", func() {
				p.call("MPI_Wait", 1, p.take(30))
				p.now += 5
			})
			p.kernel(2, 100)
		}
	})
	p.span("halo", func() { p.now++ })
	expect.Equal(t, "spans", p.finish(t).Spans, []profile.Span{
		{Name: "solve", Count: 1, Time: 270, Kernels: 198, Runtime: 2},
		{Name: "halo", Parent: 1, Count: 2, Time: 70, MPI: 60},
		{Name: "halo", Count: 1, Time: 1},
	})
}

func TestTheOutermostSteadyLineComesFirst(t *testing.T) {
	p := newProgram()
	for range 10 {
		p.kernel(1, 100) // set-up
	}
	for step := range 20 {
		for range 30 {
			p.kernel(2, 100)
		}
		if step%4 < 2 {
			p.kernel(3, 1)
		}
		p.call("MPI_Allreduce", 4, p.take(10))
	}
	got := p.finish(t)
	expect.Equal(t, "line and count", []int64{int64(got.Points[got.Loops[0].At-1].Line), got.Loops[0].Count}, []int64{4, 20})
}

func TestAProfileIsBoundedAndLosesNoTime(t *testing.T) {
	p, random := newProgram(), rand.New(rand.NewPCG(1, 2))
	const calls = 100_000
	for i := range calls {
		line := random.IntN(2000)
		p.site(line).Function = strings.Repeat("f", 1000)
		p.now += 3
		p.span(fmt.Sprint("span ", i), func() { p.call("MPI_Send", line, p.take(1)) })
	}
	var sum int64
	for _, part := range p.finish(t).Host {
		sum += part.Time
	}
	expect.Equal(t, "host time", sum, 3*calls)
}

// stepper returns a function that plays one step of ten events.
func stepper() func() {
	p := newProgram()
	step, span := event.Scope{Kind: event.StepScope}, event.Scope{Kind: event.ApplicationScope, Name: "sweep", Parent: p.scope}
	regions := make([]event.Region, 8)
	for i := range regions {
		regions[i] = event.Region{Kind: event.Target, Site: p.site(i), Scope: &span}
	}
	return func() {
		step.Step, step.Start, span.Start = step.Step+1, p.now, p.now
		p.ScopeBegin(&step)
		p.ScopeBegin(&span)
		for i := range regions {
			p.now += 3
			regions[i].Timing = p.take(10)
			p.HostDone(&regions[i])
			p.Region(&regions[i])
		}
		p.ScopeEnd(&span)
	}
}

func TestEventsAllocateNothing(t *testing.T) {
	step := stepper()
	for range 100 {
		step()
	}
	expect.Equal(t, "allocations", testing.AllocsPerRun(1, func() {
		for range 1000 {
			step()
		}
	}), 0)
}

func BenchmarkTenEvents(b *testing.B) {
	step := stepper()
	for b.Loop() {
		step()
	}
}
