package analysis_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/testkit/expect"
)

const programs = 2400

func randomProgram(seed uint64) (program, lines []*statement) {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	program = g.statements(0)
	return program, g.lines
}

// plainWaste reads the definitions literally, and searches the whole log for each operation.
func plainWaste(log []event.Operation) map[string]int64 {
	counts, returned := map[string]int64{}, map[int]bool{}
	for i, op := range log {
		if op.Kind == event.Alloc && isUnused(op, log[i+1:]) {
			counts[analysis.UnusedAllocation]++
		}
		if op.Kind == event.ToDevice && isUnused(op, log[i+1:]) {
			counts[analysis.UnusedTransfer]++
		}
		var duplicate, roundTrip bool
		for j, earlier := range log[:i] {
			if op.Content == nil || earlier.Content == nil || op.Content.Copied.Hash != earlier.Content.Copied.Hash {
				continue
			}
			duplicate = duplicate || earlier.Dest == op.Dest
			if !roundTrip && !returned[j] && earlier.Dest == op.Src && earlier.Src == op.Dest {
				roundTrip, returned[j] = true, true
			}
		}
		if duplicate {
			counts[analysis.DuplicateTransfer]++
		}
		if roundTrip {
			counts[analysis.RoundTrip]++
		}
	}
	return counts
}

func isUnused(op event.Operation, later []event.Operation) bool {
	left := map[uint64]bool{}
	for at := op.DestAddress; at < op.DestAddress+op.Bytes; at += blockBytes {
		left[at] = true
	}
	for _, next := range later {
		switch {
		case next.Kind == event.Submit && next.Dest == op.Dest:
			return false
		case next.Allocation != op.Allocation:
		case next.Kind == event.Delete:
			return true
		case next.Kind == event.ToDevice && op.Kind == event.ToDevice:
			for at := next.DestAddress; at < next.DestAddress+next.Bytes; at += blockBytes {
				delete(left, at)
			}
			if len(left) == 0 {
				return true
			}
		}
	}
	return false
}

func TestWasteAgreesWithAPlainModel(t *testing.T) {
	for seed := range uint64(programs / 8) {
		program, _ := randomProgram(seed)
		m := execute(program)
		want := plainWaste(m.log)
		for kind, got := range m.Waste().ByKind {
			if got.Count != want[kind] {
				t.Fatalf("seed %d: %d %s, want %d", seed, got.Count, kind, want[kind])
			}
		}
	}
}

var (
	newMapType = regexp.MustCompile("^Write `map\\((\\w+):")
	byteRange  = regexp.MustCompile(`([\d,]+) to ([\d,]+)`)
)

// follow edits a line as the advice says. It returns false where that needs more than the line.
func follow(advice string, s *statement, lines []*statement) bool {
	if rest, conditional := strings.CutPrefix(advice, "If no kernel writes `"+s.item.Variable+"`, "); conditional {
		if slices.ContainsFunc(lines, func(k *statement) bool { return k.verb == targetRegion && k.array == s.array && k.value != 0 }) {
			return false
		}
		advice = strings.ToUpper(rest[:1]) + rest[1:]
	}
	switch mapType := newMapType.FindStringSubmatch(advice); {
	case mapType != nil:
		s.to, s.from = mapType[1] == "to", mapType[1] == "from"
	case strings.HasPrefix(advice, "Remove `target update"):
		s.verb = removed
	case strings.Contains(advice, "from the `map` clause"):
		unmap(s, s)
	case strings.Contains(advice, "only once, when the host has filled"):
		s.once = true
	case strings.Contains(advice, ": write `target update"):
		s.only, s.wholeOnce = map[int]bool{}, strings.Contains(advice, "first copy must stay whole")
		for _, match := range byteRange.FindAllStringSubmatch(strings.ReplaceAll(advice, ",", ""), -1) {
			start, _ := strconv.Atoi(match[1])
			for last, _ := strconv.Atoi(match[2]); start < last; start += blockBytes {
				s.only[start/blockBytes] = true
			}
		}
	default:
		return false
	}
	return true
}

func unmap(s, outer *statement) {
	if s.array == outer.array && s.device == outer.device {
		s.mapped = false
	}
	for _, inner := range s.body {
		unmap(inner, outer)
	}
}

func TestFollowingAllAdviceAtOnceChangesNoResult(t *testing.T) {
	followed := map[string]int{}
	for seed := range uint64(programs) {
		program, lines := randomProgram(seed)
		before := execute(program)
		if slices.Contains(before.seen, garbage) {
			continue
		}
		var advice []string
		var saving, all int64
		for _, f := range before.Revise(true) {
			if all += f.Saving; follow(f.Advice, lines[f.Item.Index], lines) {
				advice, saving = append(advice, f.Advice), saving+f.Saving
				followed[f.Kind]++
			}
		}
		after := execute(program)
		if !slices.Equal(after.seen, before.seen) {
			t.Fatalf("seed %d: the results changed after\n%s", seed, strings.Join(advice, "\n"))
		}
		// Narrowed copies are made block by block here, and each takes a little of its own.
		if saved := before.now - after.now; saving > saved+saved/100 || all > before.now {
			t.Fatalf("seed %d: %d ns saved, not %d, by\n%s", seed, saved, saving, strings.Join(advice, "\n"))
		}
	}
	t.Log(followed)
	expect.Equal(t, "kinds of findings followed", len(followed), 5)
}
