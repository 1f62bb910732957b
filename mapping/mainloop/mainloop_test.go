package mainloop_test

import (
	"debug/elf"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/omptel/omptel/mapping/flow"
	"github.com/omptel/omptel/mapping/flow/flowtest"
	"github.com/omptel/omptel/mapping/mainloop"
	"github.com/omptel/omptel/testkit/expect"
)

// A run is written as one letter for each event. Capitals are common to all ranks. A program has the same
// letters, in the notation of flowtest.Compile.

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

func follow(t testing.TB, program string) *follower {
	f := &follower{}
	for letter, copies := range flowtest.Compile(t, program) {
		for _, call := range copies {
			f.watcher.Locate(mainloop.Place(letter), call)
		}
	}
	return f
}

func (f *follower) apply(change *mainloop.Change) {
	if f.loop != nil && change.Ended == 0 {
		f.found = f.found[:len(f.found)-1]
	}
	if change.Retracts || len(f.found) == 0 {
		f.found = nil
	}
	if f.loop = change.Loop; f.loop != nil {
		f.found = append(f.found, steps{string(rune(f.loop.First)), len(f.loop.Starts)})
	}
}

func (f *follower) run(events string, passes int) {
	for _, letter := range events {
		f.now += int64(passes)
		e := mainloop.Event{Place: mainloop.Place(letter), Common: unicode.IsUpper(letter), Time: f.now, Repeats: int64(passes - 1)}
		if change := f.watcher.Add(e); change != nil {
			f.apply(change)
		} else if f.loop != nil {
			if begins, _ := f.loop.Step(e.Place); begins {
				f.found[len(f.found)-1].Count += passes
			}
		}
	}
}

func (f *follower) finish() []steps {
	if change := f.watcher.Finish(); change != nil {
		f.apply(change)
	}
	return f.found
}

func stepsOf(t testing.TB, program, run string) []steps {
	f := follow(t, program)
	f.run(run, 1)
	return f.finish()
}

func TestEachShapeOfLoopGetsItsSteps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	solver := func(body string) string { return times(body, 3+random.IntN(40)) }
	sometimes := func(events string) string { return when(random.IntN(9) == 0, events) }
	for name, c := range map[string]struct {
		program, run string
		want         []steps
	}{
		"plain":                    {"I[ABC]F", "I" + times("ABC", 100) + "F", []steps{{"A", 100}}},
		"the fewest passes":        {"[AB]", times("AB", 5), []steps{{"A", 5}}},
		"longer than the log":      {"[ABC]", times("ABC", 50_000), []steps{{"A", 50_000}}},
		"a collective comes last":  {"Ie[us[k]A]xF", "Ie" + times("uskkkA", 300) + "xF", []steps{{"u", 300}}},
		"work in set-up too":       {"uvI[uvA]", "uvI" + times("uvA", 30), []steps{{"u", 30}}},
		"alternating sweeps":       {"[T(X|Y)]", times("TXTY", 50), []steps{{"T", 100}}},
		"sweeps before the sum":    {"[(X|Y)T]", times("XTYT", 50), []steps{{"T", 100}}},
		"three sweeps in turn":     {"[T(X|(Y|Z))]", times("TXTYTZ", 30), []steps{{"T", 90}}},
		"sweeps that change order": {"[T(XY|YX)]", times("TXYTYX", 50), []steps{{"T", 100}}},
		"nothing but sweeps":       {"[(XY|VW)]", times("XYVW", 500), []steps{{"X", 1000}}},
		"every other step":         {"[T(X|)]", times("TXT", 50), []steps{{"T", 100}}},
		"three stages":             {"[D[SU]]", times("DSUSUSU", 40), []steps{{"D", 40}}},
		"stages first":             {"[[S]U]", times("SSSU", 40), []steps{{"U", 40}}},
		"unrolled stages":          {"[DSSSSS]", times("DSSSSS", 40), []steps{{"D", 40}}},
		"25 inner passes":          {"[D[P]]", times("D"+times("P", 25), 40), []steps{{"D", 40}}},
		"50 inner passes first":    {"[[P]U]", times(times("P", 50)+"U", 40), []steps{{"U", 40}}},
		"the same run, as output":  {"[P(U|)]", times(times("P", 50)+"U", 40), []steps{{"P", 2000}}},
		"inner loops of one pass":  {"[[A][B](O|)]", loop(99, func(i int) string { return "AB" + when(i%10 == 0, "O") }), []steps{{"A", 99}}},
		"inner solver":             {"[D[PQ]U]", loop(60, func(int) string { return "D" + solver("PQ") + "U" }), []steps{{"D", 60}}},
		"solver first":             {"[h[mP]U]", loop(60, func(int) string { return "h" + solver("mP") + "U" }), []steps{{"h", 60}}},
		"two solvers":              {"[D[P][Q]]", loop(60, func(int) string { return "D" + solver("P") + solver("Q") }), []steps{{"D", 60}}},
		"long solves":              {"[D[P]]", loop(20, func(int) string { return "D" + times("P", 2000+random.IntN(999)) }), []steps{{"D", 20}}},
		"one solve is very long":   {"[D[P]]", loop(400, func(i int) string { return "D" + solver("P") + when(i%150 == 0, times("P", 5000)) }), []steps{{"D", 400}}},
		"output every 50th":        {"[AB(OP|)]", loop(1000, func(i int) string { return "AB" + when(i%50 == 0, "OP") }), []steps{{"A", 1000}}},
		"output from step 0":       {"[(O|)A]O", loop(420, func(i int) string { return when(i%50 == 1, "O") + "A" }) + "O", []steps{{"A", 420}}},
		"irregular output":         {"[A(O|)]", loop(600, func(int) string { return "A" + sometimes("O") }), []steps{{"A", 600}}},
		"irregular output first":   {"[(O|)A]", "O" + loop(600, func(int) string { return "A" + sometimes("O") }) + "A", []steps{{"A", 601}}},
		"output only late":         {"[A(O|)]", loop(900, func(i int) string { return "A" + when(i == 700, "O") }), []steps{{"A", 900}}},
		"output of each field":     {"[A([G]|)]", loop(520, func(i int) string { return "A" + when(i%50 == 0, times("G", 12)) }), []steps{{"A", 520}}},
		"solver and output":        {"[D[P](O|)]", loop(300, func(i int) string { return "D" + solver("P") + when(i%50 == 0, "O") }), []steps{{"D", 300}}},
		"work in most steps":       {"[A(K|)]", loop(300, func(i int) string { return "A" + when(i%7 != 0, "K") }), []steps{{"A", 300}}},
		"work in the first steps":  {"[(K|)A]", loop(600, func(i int) string { return when(i < 400, "K") + "A" }), []steps{{"K", 600}}},
		"timers around the loop":   {"B[A]BB", "B" + times("A", 12) + "BB", []steps{{"A", 12}}},
		"a loop over commands":     {"[C([A]|)]", times("C", 3) + times("A", 200) + "CC", []steps{{"A", 200}}},
		"a loop that runs once":    {"[I[A]]", "I" + times("A", 40_000), []steps{{"A", 40_000}}},
		"a start-up loop":          {"[S][AB]", times("S", 40) + times("AB", 25), []steps{{"S", 40}, {"A", 25}}},
		"two phases":               {"[AB][CDE]", times("AB", 300) + times("CDE", 200), []steps{{"A", 300}, {"C", 200}}},
		"two long phases":          {"[AB][kCD]", times("AB", 30_000) + times("kCD", 20_000), []steps{{"A", 30_000}, {"k", 20_000}}},
		"a short second phase":     {"[AB][CD]", times("AB", 30_000) + times("CD", 20), []steps{{"A", 30_000}, {"C", 20}}},
		"the opener stops":         {"[(k|)A]", times("kA", 50) + times("A", 50), []steps{{"k", 100}}},
		"the opener doubles":       {"[[k]A]", times("kA", 50) + times("kkA", 50), []steps{{"k", 100}}},

		"too few passes":             {"[AB]", times("AB", 4), nil},
		"too few solves":             {"[D[P]]", loop(3, func(int) string { return "D" + solver("P") }), nil},
		"solves longer than the log": {"[D[P]]", times("D"+times("P", 40_000), 6), nil},
		"no common place":            {"[abc]", times("abc", 100), nil},
		"only the inner loop shows":  {"[h[P]]", times("h"+times("P", 30), 20), nil},
		"only the output is common":  {"[h(O|)]", times(times("h", 10)+"O", 20), nil},
		"a solver and only output":   {"[[P](O|)]", loop(200, func(i int) string { return solver("P") + when(i%10 == 0, "O") }), nil},
		"loops that alternate":       {"[[P][Q]]", loop(30, func(int) string { return solver("P") + solver("Q") }), nil},
		"the outer loop is unknown":  {"D[P]", times("D"+times("P", 30), 20), nil},
		"repeats without a loop":     {"ABABABABABAB", times("AB", 6), nil},
		"no loop is known":           {"DP", times("D"+times("P", 30), 20), nil},
	} {
		expect.Equal(t, name, stepsOf(t, c.program, c.run), c.want)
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
			f := follow(t, "[(k|)([mn]|)D[P]]")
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
		plain, summed := follow(t, "[S][kAB][CmD]"), follow(t, "[S][kAB][CmD]")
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
	run := times("ABCDEFGH", 5000)
	for b.Loop() {
		stepsOf(b, "[ABCDEFGH]", run)
	}
}

func TestALoopThatOnlySomeRanksRejectStillHasItsNumberOnAll(t *testing.T) {
	var numbers []int
	for _, own := range []string{"", "rrr"} {
		f := follow(t, "[r(S|)][AB]")
		f.run(times(own+"S", 20)+times("AB", 100), 1)
		f.finish()
		numbers = append(numbers, f.loop.Number)
	}
	expect.Equal(t, "the main loop's number on each rank", numbers, []int{2, 2})
}

func TestALoopUnderCodeThatCannotBeReadIsNotTaken(t *testing.T) {
	// The function has a call of five bytes, and a jump back to it.
	function := flow.NewFunction(elf.EM_X86_64, []byte{0xe8, 0, 0, 0, 0, 0xeb, 0xf9}, 0x1000)
	for caller, want := range map[*flow.Call][]steps{flow.Root(): {{"A", 50}}, flow.Root().Add(0x2000, nil, 0): nil} {
		f := &follower{}
		f.watcher.Locate('A', caller.Add(0x1005, function, 0))
		f.run(times("A", 50), 1)
		expect.Equal(t, "steps", f.finish(), want)
	}
}
