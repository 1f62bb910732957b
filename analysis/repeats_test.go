package analysis_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/testkit/expect"
)

// runLongLoop runs a random program whose first loop has many passes, and says all that was found.
func runLongLoop(seed uint64, folds bool) (lines []string, found []analysis.Finding) {
	program, statements := randomProgram(seed)
	for _, s := range statements {
		if s.verb == loop {
			s.passes = []int{5, 11, 12, 40, 1100}[seed%5]
			break
		}
	}
	m := newMachine()
	m.unhashed, m.folds, m.blockBytes = true, folds, []int{8, 256, blockBytes}[seed%3]
	if seed%2 == 0 {
		m.ExpectContent()
	}
	found = m.execute(program).Revise(true)
	for _, f := range found {
		lines = append(lines, fmt.Sprintln(f.Kind, f.Item.Index, f.Cost, f.Saving, f.Evidence, f.Advice))
	}
	waste := m.Waste()
	for _, kind := range slices.Sorted(maps.Keys(waste.ByKind)) {
		lines = append(lines, fmt.Sprintln(kind, waste.ByKind[kind].Cost))
	}
	return append(lines, fmt.Sprintln(waste.Hashed, waste.Unhashed, m.now)), found
}

func TestRepeatedPassesCountAsThePassesThatTheyStandFor(t *testing.T) {
	kinds := map[string]int{}
	for seed := range uint64(240) {
		want, found := runLongLoop(seed, false)
		got, _ := runLongLoop(seed, true)
		expect.Equal(t, fmt.Sprint("seed ", seed), got, want)
		for _, f := range found {
			kinds[f.Kind]++
		}
	}
	for _, kind := range []string{analysis.RepeatedMapping, analysis.RepeatedAllocation, analysis.SmallTransfers, analysis.UnusedAllocation, analysis.UnusedTransfer} {
		if kinds[kind] < 2 {
			t.Errorf("only %d programs had %s", kinds[kind], kind)
		}
	}
}
