package profile_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/analysis/profile"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/timeline"
	"github.com/omptel/omptel/testkit/expect"
)

const start = 1000

// program plays events on one thread, unless a test says otherwise.
type program struct {
	*profile.Recorder
	line  *timeline.Timeline
	now   int64
	scope *event.Scope
	sites map[int]*event.Site
}

func newProgram() *program {
	recorder := profile.New(start)
	return &program{recorder, timeline.New(event.Join(recorder), start), start, &event.Scope{}, map[int]*event.Site{}}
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

func (p *program) stay(kind timeline.Kind, name string, line int, timing event.Timing) {
	a := timeline.Activity{Kind: kind, Name: name, Site: p.site(line), Repeats: timing.Repeats, CanStep: true}
	p.line.Leave(p.line.Enter(0, a, timing.Start), timing.End)
}

func (p *program) kernel(line int, time int64) {
	r := event.Region{Timing: p.take(time), Kind: event.Target, Site: p.site(line), Scope: p.scope}
	r.Operations = []event.Operation{{Class: event.Class{Kind: event.Submit}, Timing: event.Timing{Start: r.Start, End: r.End - 1}}}
	p.stay(timeline.Offload, "target", line, r.Timing)
	p.Region(&r)
}

func (p *program) call(function string, line int, timing event.Timing) {
	p.stay(timeline.Waiting, function, line, timing)
	p.Call(&event.Call{Timing: timing, Function: function, Site: p.site(line), Scope: p.scope})
}

func (p *program) within(s *event.Scope, body func()) {
	s.Start, s.Parent, p.scope = p.now, p.scope, s
	p.ScopeBegin(s)
	var stay *timeline.Stay
	if s.Kind == event.ParallelScope {
		stay = p.line.Enter(0, timeline.Activity{Kind: timeline.Enclosure, Name: "parallel", Site: s.Site}, p.now)
	}
	body()
	if s.End, p.scope = p.now, s.Parent; s.Kind == event.ParallelScope {
		p.line.Leave(stay, p.now)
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
	p.line.Finish(p.now)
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
	p.line.Pause(true, p.now)
	p.line.Pause(false, p.take(50).End)
	p.now += 4
	got := p.finish(t)
	expect.Equal(t, "parts", times(got, got.Host), map[string]int64{"0-1": 7, "1-2": 60, "2": 120, "2-1": 10, "2-0": 5, "0": 50, "0-0": 4})
	expect.Equal(t, "the largest", got.Host[0], profile.Part{At: 1, Count: 3, Time: 120, Shortest: 140})
}

func TestTimeBetweenPollsIsTheHosts(t *testing.T) {
	p := newProgram()
	p.now += 6
	poll := timeline.Activity{Kind: timeline.Waiting, Name: "MPI_Test", Site: p.site(1)}
	first := timeline.Run{Activity: poll, Start: p.now, End: p.now + 2, Added: 2, First: true}
	p.line.Poll(0, first)
	first.End, first.Added, first.First, first.Last = p.take(1000).End, 398, false, true
	p.line.Poll(0, first)
	p.now += 30
	p.kernel(3, 5)
	got := p.finish(t)
	expect.Equal(t, "parts", times(got, got.Host), map[string]int64{"0-1": 6, "1-1": 600, "1-3": 30})
}

func TestASumOfPassesCountsAsEachOfThem(t *testing.T) {
	p := newProgram()
	for number, times := range []int64{1, 8, 1} {
		timing := p.take(0)
		timing.Repeats = times - 1
		p.ScopeBegin(&event.Scope{Kind: event.StepScope, Step: []uint64{1, 2, 10}[number], Timing: timing})
		if times > 1 {
			p.RepeatedSteps(2, []int64{90, 90, 90, 170, 90, 90, 90, 90})
		}
		for line := range 2 {
			p.now += 10 * times
			timing = p.take(40 * times)
			timing.Repeats = times - 1
			p.call("MPI_Send", 1+line, timing)
		}
	}
	got := p.finish(t)
	expect.Equal(t, "the largest gap", got.Host[0], profile.Part{After: 1, Before: 2, Count: 10, Time: 100, Shortest: 10})
	expect.Equal(t, "steps", got.Steps.Times, []int64{100, 90, 90, 90, 170, 90, 90, 90, 90, 100})
	expect.Equal(t, "the slowest", got.Steps.Slowest[0], profile.SlowStep{Step: 5, Time: 170})
}

func TestManySlowStepsAreListedEachWithItsOwnExcess(t *testing.T) {
	const steps, slowEvery = 1000, 5
	p := newProgram()
	for step := range steps {
		p.step(step + 1)
		if step%slowEvery == 0 {
			p.kernel(1, int64(2000+step))
		} else {
			p.kernel(1, 1000)
		}
	}
	got := p.finish(t)
	expect.Equal(t, "slow and listed", []int{int(got.Steps.SlowCount), len(got.Steps.Slowest)}, []int{steps / slowEvery, profile.MaxSlowSteps})
	// The slow steps that are not listed count as usual.
	if extra := got.Steps.Slowest[0].Extra[0].Time; extra < 1850 || extra > 1995 {
		t.Errorf("the slowest step has an excess of %d", extra)
	}
}

func TestEachStepKeepsItsTimeUpToALimitAndThenTheSlowOnesDo(t *testing.T) {
	for steps, timed := range map[int]int{profile.MaxTimedSteps: profile.MaxTimedSteps, 10_000: 2000, 50_000: profile.MaxTimedSteps} {
		p, all := newProgram(), map[uint64]int64{}
		for step := 1; step <= steps; step++ {
			time := int64(1000 + step%7)
			if step%5 == 0 {
				time = int64(2000 + step*7919%50_021)
			}
			p.step(step)
			p.kernel(1, time)
			all[uint64(step)] = time
		}
		got, slowest := p.finish(t).Steps, slices.Sorted(maps.Values(all))[steps-timed:]
		var times []int64
		for step, time := range got.Timed() {
			if times = append(times, time); time != all[step] {
				t.Fatalf("step %d took %d, not %d", step, all[step], time)
			}
		}
		slices.Sort(times)
		expect.Equal(t, "times", times, slowest)
		expect.Equal(t, "slow steps", got.SlowCount, int64(steps/5))
	}
}

func TestEachUntracedStepIsGivenOnceAndThoseOfAMistakeNever(t *testing.T) {
	r := profile.New(1)
	take := func() (sum [2]int64) {
		r.TakeUntraced(func(count, time int64) { sum = [2]int64{sum[0] + count, sum[1] + time} })
		return sum
	}
	r.BeginSteps(event.StepOrigin{Loop: 1}, []int64{100, 101, 102})
	r.EndSteps(0)
	r.BeginSteps(event.StepOrigin{Loop: 2}, []int64{100, 200, 300})
	expect.Equal(t, "after a mistake", take(), [2]int64{2, 200})
	r.EndSteps(0)
	r.BeginSteps(event.StepOrigin{Loop: 3}, []int64{100, 200, 300, 400})
	r.UntracedStep(5, 500, true)
	r.EvenSteps(5, 10, 1003)
	r.ScopeBegin(&event.Scope{Kind: event.StepScope, Step: 15, Timing: event.Timing{Start: 1503}})
	r.Finish(1600)
	expect.Equal(t, "after the same steps were found again, a sum, and a scope", take(), [2]int64{12, 1203})
	expect.Equal(t, "steps", r.FoundSteps(1600), 15)
}

func TestAFoundLoopIsNotTheMainOneBesideAMuchLongerOne(t *testing.T) {
	const second = int64(1e9)
	for _, c := range []struct {
		name                string
		before, after, want int64
	}{{"alone", 0, 0, 11}, {"between short ones", 15, 15, 11}, {"after a long one", 30, 0, 0}, {"before a long one", 0, 30, 0}} {
		p := newProgram()
		run := func(line int, passes int64) (starts []int64) {
			for range passes {
				starts = append(starts, p.now)
				p.kernel(line, second)
			}
			return starts
		}
		run(1, c.before)
		p.now++
		p.BeginSteps(event.StepOrigin{Loop: 1}, run(2, 11))
		p.EndSteps(p.now)
		run(3, c.after)
		p.finish(t)
		expect.Equal(t, c.name, p.FoundSteps(p.now), c.want)
	}
}

func TestTheLastProfileReplacesOneOfTheSameMoment(t *testing.T) {
	r := profile.New(1)
	r.BeginSteps(event.StepOrigin{Loop: 1}, []int64{100, 200, 300})
	var before, last profile.Profile
	err := json.Unmarshal([]byte(r.Encode(400)), &before)
	r.Finish(400)
	expect.Equal(t, "errors", []error{err, json.Unmarshal([]byte(r.Encode(400)), &last)}, []error{nil, nil})
	expect.Equal(t, "steps, and whether the last is longer", []any{before.Steps.Count, last.Steps.Count, last.Time > before.Time}, []any{int64(2), int64(3), true})
}

func TestASlowStepAfterSkippedOnesKeepsItsTimeAndItsCause(t *testing.T) {
	p := newProgram()
	for step := 1; step <= 100; step++ {
		p.step(step)
		p.kernel(1, 1000)
	}
	p.step(101)
	for range 50 {
		p.kernel(1, 1000)
	}
	start := p.now
	p.kernel(1, 1000)
	p.kernel(2, 7000)
	p.SkipToStep(151, start)
	p.step(152)
	p.kernel(1, 1000)
	got := p.finish(t)
	slowest := got.Steps.Slowest[0]
	expect.Equal(t, "steps, slow ones, and the slowest", []int64{got.Steps.Count, got.Steps.SlowCount, int64(slowest.Step), slowest.Time}, []int64{152, 1, 151, 8000})
	expect.Equal(t, "cause", times(got, slowest.Extra), map[string]int64{"2": 7000})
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
			p.stay(timeline.Offload, "target", i, regions[i].Timing)
			p.Region(&regions[i])
		}
		p.ScopeEnd(&span)
	}
}

func TestEventsAllocateNothing(t *testing.T) {
	step := stepper()
	for range 200 {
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
