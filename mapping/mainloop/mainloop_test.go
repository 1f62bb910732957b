package mainloop_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/omptel/omptel/mapping/mainloop"
	"github.com/omptel/omptel/testkit/expect"
)

// A program is written as one letter for each event. Capitals are common to all ranks.

// loop joins the passes, which count from 1.
func loop(passes int, body func(pass int) string) string {
	var all strings.Builder
	for pass := 1; pass <= passes; pass++ {
		all.WriteString(body(pass))
	}
	return all.String()
}

func when(condition bool, events string) string {
	if condition {
		return events
	}
	return ""
}

var times = strings.Repeat

// steps is what became of one loop.
type steps struct {
	Opener string
	Count  int
}

// follower counts steps as the sidecar does.
type follower struct {
	watcher mainloop.Watcher
	loop    *mainloop.Loop
	now     int64
	found   []steps
}

func (f *follower) apply(change *mainloop.Change) {
	if f.loop != nil && change.Ended == 0 {
		f.found = f.found[:len(f.found)-1]
	}
	if change.Retracts || len(f.found) == 0 {
		f.found = nil
	}
	if f.loop = change.Loop; f.loop != nil {
		f.found = append(f.found, steps{string(rune(f.loop.Opener)), len(f.loop.Starts)})
	}
}

func (f *follower) run(events string, passes int) {
	for _, letter := range events {
		f.now += int64(passes)
		e := mainloop.Event{Place: mainloop.Place(letter), Common: unicode.IsUpper(letter), Time: f.now, Repeats: int64(passes - 1)}
		if change := f.watcher.Add(e); change != nil {
			f.apply(change)
		} else if f.loop != nil && f.loop.Step(e.Place) {
			f.found[len(f.found)-1].Count += passes
		}
	}
}

func (f *follower) finish() []steps {
	if change := f.watcher.Finish(); change != nil {
		f.apply(change)
	}
	return f.found
}

func stepsOf(program string) []steps {
	var f follower
	f.run(program, 1)
	return f.finish()
}

func TestEachShapeOfLoopGetsItsSteps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	solver := func(body string) string { return times(body, 3+random.IntN(40)) }
	for name, c := range map[string]struct {
		program string
		want    []steps
	}{
		"plain":                     {"I" + times("ABC", 100) + "F", []steps{{"A", 100}}},
		"the fewest passes":         {times("AB", 5), []steps{{"A", 5}}},
		"longer than the log":       {times("ABC", 50_000), []steps{{"A", 50_000}}},
		"a collective comes last":   {"Ie" + times("uskkkA", 300) + "xF", []steps{{"u", 300}}},
		"work in set-up too":        {"uvI" + times("uvA", 30), []steps{{"u", 30}}},
		"alternating sweeps":        {times("TXTY", 50), []steps{{"T", 100}}},
		"sweeps before the sum":     {times("XTYT", 50), []steps{{"T", 100}}},
		"three sweeps in turn":      {times("TXTYTZ", 30), []steps{{"T", 90}}},
		"sweeps that change order":  {times("TXYTYX", 50), []steps{{"T", 100}}},
		"the order changes first":   {times("XYTYXT", 50), []steps{{"X", 100}}},
		"every other step":          {times("TXT", 50), []steps{{"T", 100}}},
		"three stages":              {times("DSUSUSU", 40), []steps{{"D", 40}}},
		"stages first":              {times("SSSU", 40), []steps{{"U", 40}}},
		"inner solver":              {loop(60, func(int) string { return "D" + solver("PQ") + "U" }), []steps{{"D", 60}}},
		"solver first":              {loop(60, func(int) string { return "h" + solver("mP") + "U" }), []steps{{"h", 60}}},
		"two solvers":               {loop(60, func(int) string { return "D" + solver("P") + solver("Q") }), []steps{{"D", 60}}},
		"long solves":               {loop(20, func(int) string { return "D" + times("P", 2000+random.IntN(999)) }), []steps{{"D", 20}}},
		"one solve is very long":    {loop(200, func(i int) string { return "D" + solver("P") + when(i == 150, times("P", 900)) }), []steps{{"D", 200}}},
		"output every 50th":         {loop(1000, func(i int) string { return "AB" + when(i%50 == 0, "OP") }), []steps{{"A", 1000}}},
		"output from step 0":        {loop(420, func(i int) string { return when(i%50 == 1, "O") + "A" }) + "O", []steps{{"A", 420}}},
		"output in step 1 and 10th": {loop(87, func(i int) string { return "A" + when(i == 1 || i%10 == 0, "O") }) + "O", []steps{{"A", 87}}},
		"output twice":              {loop(120, func(i int) string { return "A" + when(i%50 == 0, "O") }), []steps{{"A", 120}}},
		"output of each field":      {loop(520, func(i int) string { return "A" + when(i%50 == 0, times("G", 12)) }), []steps{{"A", 520}}},
		"solver and output":         {loop(300, func(i int) string { return "D" + solver("P") + when(i%50 == 0, "O") }), []steps{{"D", 300}}},
		"work in most steps":        {loop(300, func(i int) string { return "A" + when(i%7 != 0, "K") }), []steps{{"A", 300}}},
		"timers around the loop":    {"B" + times("A", 12) + "BB", []steps{{"A", 12}}},
		"a start-up loop":           {times("S", 40) + times("AB", 25), []steps{{"S", 40}, {"A", 25}}},
		"two phases":                {times("AB", 300) + times("CDE", 200), []steps{{"A", 300}, {"C", 200}}},
		"two long phases":           {times("AB", 30_000) + times("CD", 20_000), []steps{{"A", 30_000}, {"C", 20_000}}},
		"a short second phase":      {times("AB", 30_000) + times("CD", 20), []steps{{"A", 30_000}, {"C", 20}}},
		"the opener stops":          {times("kA", 50) + times("A", 50), []steps{{"k", 100}}},
		"the opener doubles":        {times("kA", 50) + times("kkA", 50), []steps{{"k", 100}}},

		"too few passes":       {times("AB", 4), nil},
		"too few solves":       {loop(3, func(int) string { return "D" + solver("P") }), nil},
		"no common place":      {times("abc", 100), nil},
		"loops that alternate": {loop(30, func(int) string { return solver("P") + solver("Q") }), nil},
		"no order at all":      {loop(2000, func(int) string { return string(rune('A' + random.IntN(6))) }), nil},
	} {
		expect.Equal(t, name, stepsOf(c.program), c.want)
	}
}

func TestRanksThatDoDifferentWorkAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		passes := 5 + random.IntN(200)
		solves := make([]int, passes+1)
		for i := range solves {
			solves[i] = 2 + random.IntN(20)
		}
		var numbers []int
		for _, own := range []func() string{
			func() string { return "" },
			func() string { return "k" },
			func() string { return times("mn", random.IntN(4)) },
		} {
			var f follower
			f.run(loop(passes, func(i int) string { return own() + "D" + times("P", solves[i]) }), 1)
			found := f.finish()
			expect.Equal(t, "steps", found[len(found)-1].Count, passes)
			numbers = append(numbers, f.loop.Number)
		}
		expect.Equal(t, "the loop's number", numbers[1:], numbers[:2])
	}
}

func TestAddingUpPassesChangesNothing(t *testing.T) {
	type stretch struct {
		pass   string
		passes int
	}
	random := rand.New(rand.NewPCG(5, 6))
	for range 8 {
		program := []stretch{{"S", random.IntN(3000)}, {"kAB", 10 + random.IntN(40_000)}, {"CmD", 10 + random.IntN(40_000)}}
		var plain, summed follower
		for _, s := range program {
			plain.run(times(s.pass, s.passes), 1)
			for left := s.passes; left > 0; {
				summed.run(s.pass, 1)
				if left--; left > 3 {
					sum := 2 + random.IntN(left-2)
					summed.run(s.pass, sum)
					left -= sum
				}
			}
		}
		expect.Equal(t, "steps", summed.finish(), plain.finish())
		expect.Equal(t, "the loop's number", summed.loop.Number, plain.loop.Number)
	}
}

func BenchmarkSearch(b *testing.B) {
	program := times("ABCDEFGH", 5000)
	for b.Loop() {
		stepsOf(program)
	}
}
