package analysis_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/testkit/expect"
)

var (
	keepAdvice = regexp.MustCompile("^(If no kernel writes `\\w+`(.*?), k|K)eep `\\w+` on the device (.*?): put `target data map\\((\\w+): \\w+\\)` around (.*?), once")
	keptClause = regexp.MustCompile("`map\\(always, (\\w+): \\w+\\)` at p.c:(\\d+)")
	number     = regexp.MustCompile(`\d+`)
)

func linesIn(text string, lines []*statement) (named []*statement) {
	for _, digits := range number.FindAllString(text, -1) {
		line, _ := strconv.Atoi(digits)
		named = append(named, lines[line-1])
	}
	return named
}

func flatten(list ...*statement) (all []*statement) {
	for _, s := range list {
		all = append(append(all, s), flatten(s.body...)...)
	}
	return all
}

func repeats(s *statement) bool { return s.verb == loop && s.passes > 1 }

// enclose finds the fewest statements that hold all the members, or else the loop around those.
func enclose(parent *statement, members []*statement, outsideLoop bool) (in *statement, from, to int) {
	holds := func(s *statement) bool {
		return slices.ContainsFunc(flatten(s), func(inner *statement) bool { return slices.Contains(members, inner) })
	}
	from, to = slices.IndexFunc(parent.body, holds), len(parent.body)
	for !holds(parent.body[to-1]) {
		to--
	}
	if only := parent.body[from]; to == from+1 && !slices.Contains(members, only) {
		if in, start, end := enclose(only, members, outsideLoop); in != nil {
			return in, start, end
		}
	}
	if outsideLoop && !slices.ContainsFunc(flatten(parent.body[from:to]...), func(s *statement) bool { return repeats(s) && holds(s) }) {
		return nil, 0, 0
	}
	return parent, from, to
}

// keep adds the region that the advice asks for. It returns false if the advice's own conditions
// fail, or if following it takes further edits.
func keep(t *testing.T, advice string, main *statement, lines []*statement) bool {
	match := keepAdvice.FindStringSubmatch(advice)
	if match == nil || strings.Contains(advice, " more and ") || strings.Contains(advice, "except for the `to`") {
		return false
	}
	members := linesIn(match[3], lines)
	array, device, copiesBack := members[0].array, members[0].device, match[4] == "tofrom"
	writes := func(s *statement) bool { return s.verb == targetRegion && s.array == array && s.value != 0 }
	suspects := lines
	if match[2] != "" {
		suspects = nil
		for _, s := range linesIn(match[2], lines) {
			if suspects = append(suspects, flatten(s)...); s.verb == updateTo || s.verb == updateFrom {
				suspects = lines
				break
			}
		}
	}
	if match[1] != "K" && slices.ContainsFunc(suspects, writes) {
		return false
	}
	in, from, to := enclose(main, members, strings.Contains(match[5], "loop"))
	if in == nil {
		t.Errorf("there is no loop for\n%s\n%s", advice, listing(main.body, ""))
		return false
	}
	region := &statement{
		verb: dataRegion, item: &event.Item{Index: len(lines)}, array: array, device: device, mapped: true, to: true, from: copiesBack,
		body: slices.Clone(in.body[from:to]),
	}
	inside, filled, within := flatten(region.body...), false, flatten(members...)
	last := slices.MaxFunc(within, func(a, b *statement) int { return a.item.Index - b.item.Index })
	for _, s := range inside {
		// Copies from another device are the host's work too, as far as this one can tell.
		other := s.device != device && s.verb != loop && s.verb < hostWrite
		filled = filled || slices.Contains(members, s)
		if writes(s) && (!filled || copiesBack && s.item.Index > last.item.Index) {
			return false // the blocks nest so that the region would take in a kernel before or after them
		}
		if s.array == array && (copiesBack && (s.verb >= hostWrite || other) || !filled && (s.verb == hostWrite || other)) {
			return false
		}
	}
	for _, s := range inside {
		if s.array == array && s.device == device {
			s.always = !copiesBack && s.allocated && !slices.Contains(members, s)
			if (s.verb == updateTo || s.verb == updateFrom) && s.idled {
				return false // an update of what is not mapped does nothing, and would begin to
			}
		}
	}
	for _, clause := range keptClause.FindAllStringSubmatch(advice, -1) {
		s := linesIn(clause[2], lines)[0]
		s.always, s.to, s.from = true, clause[1] != "from", clause[1] != "to"
	}
	in.body = slices.Replace(in.body, from, to, region)
	return true
}

func TestKeepingAnArrayOnTheDeviceChangesNoResult(t *testing.T) {
	followed := map[string]int{}
	for seed := range uint64(programs) {
		program, _ := randomProgram(seed)
		before := execute(program)
		if slices.Contains(before.seen, garbage) {
			continue
		}
		for _, f := range before.Revise(true) {
			program, lines := randomProgram(seed)
			execute(program)
			main := &statement{body: program}
			if !keep(t, f.Advice, main, lines) {
				continue
			}
			if after := execute(main.body); !slices.Equal(after.seen, before.seen) {
				t.Errorf("seed %d: the results changed after\n%s\n%s", seed, f.Advice, listing(main.body, ""))
			}
			match := keepAdvice.FindStringSubmatch(f.Advice)
			followed[fmt.Sprint(match[4], strings.Contains(match[5], "loop"), keptClause.MatchString(f.Advice))]++
		}
	}
	t.Log(followed)
	expect.Equal(t, "forms of advice followed", len(followed), 6)
}

func listing(list []*statement, indent string) (text string) {
	for _, s := range list {
		verb := strings.Fields("loop data target update-to update-from write read removed")[s.verb]
		text += fmt.Sprintf("%s%d %s a%d[%d:%d] device %d to %t from %t always %t value %d passes %d\n%s",
			indent, s.item.Index+1, verb, s.array, s.start, s.end, s.device, s.to, s.from, s.always, s.value, s.passes, listing(s.body, indent+"  "))
	}
	return text
}

// source numbers its statements in the order in which they are made. All use the whole of array 0.
type source struct{ lines []*statement }

func (src *source) add(s *statement) *statement {
	s.item = &event.Item{Site: &event.Site{File: "p.c", Line: len(src.lines) + 1}, Variable: "a", Index: len(src.lines), Map: event.MapKnown}
	s.mapped, s.end, src.lines = true, blocks, append(src.lines, s)
	return s
}

func (src *source) kernel(mapType string, writes bool) *statement {
	s := &statement{verb: targetRegion, to: strings.HasPrefix(mapType, "to"), from: strings.HasSuffix(mapType, "from")}
	if writes {
		s.value = -1
	}
	return src.add(s)
}

func (src *source) loop(body ...*statement) *statement {
	return src.add(&statement{verb: loop, passes: 20, body: body})
}

func TestLinesThatMapAnArrayInTurnGetOneFinding(t *testing.T) {
	for name, test := range map[string]struct {
		program func(*source) []*statement
		kind    string
		advice  string
	}{
		"a reader and a writer": {
			func(s *source) []*statement {
				return []*statement{s.loop(s.kernel("to", false), s.kernel("tofrom", true))}
			},
			"repeated_mapping", "If no kernel writes `a` after its copy at p.c:1, keep `a` on the device between lines 1 and 2: " +
				"put `target data map(tofrom: a)` around both, outside the loop,",
		},
		"a producer and two readers": {
			func(s *source) []*statement {
				return []*statement{s.loop(s.kernel("from", true), s.kernel("to", false), s.kernel("to", false))}
			},
			"repeated_mapping", "after its copy at p.c:2 and p.c:3, keep `a` on the device between lines 1, 2 and 3: ",
		},
		"the host changes it in each pass": {
			func(s *source) []*statement {
				return []*statement{s.loop(s.add(&statement{verb: hostWrite, value: -1}), s.kernel("tofrom", true), s.kernel("tofrom", true))}
			},
			"repeated_mapping", "put `target data map(to: a)` around both, outside the loop, once the host has filled it. " +
				"Write `map(always, tofrom: a)` at p.c:2 and `map(always, from: a)` at p.c:3.",
		},
		"the second kernel's writes would come back": {
			func(s *source) []*statement { return []*statement{s.kernel("tofrom", true), s.kernel("to", true)} },
			"round_trip", "If no kernel writes `a` after its copy at p.c:2, keep",
		},
	} {
		m := execute(test.program(&source{}))
		found := m.Revise(true)
		if len(found) != 1 || found[0].Kind != test.kind || !strings.Contains(found[0].Advice, test.advice) || found[0].Saving >= m.now {
			t.Errorf("%s: got %+v", name, found)
		}
	}
}

func TestAdviceForOneUseOfATemplateSaysSo(t *testing.T) {
	for secondWrites, want := range map[bool]string{true: "This line is compiled 2 times", false: "Write `map(to: a)`"} {
		var s source
		program := []*statement{s.kernel("tofrom", false), s.add(&statement{verb: hostWrite, value: -1}), s.kernel("tofrom", secondWrites)}
		program[2].item.Site.Line = 1
		if found := execute(program).Revise(true); len(found) == 0 || !strings.HasPrefix(found[0].Advice, want) {
			t.Errorf("got %+v, want %q", found, want)
		}
	}
}

func TestAKernelThatWroteIsNotSaidToHaveChangedNothing(t *testing.T) {
	var s source
	region := s.add(&statement{verb: dataRegion, to: true, from: true})
	region.body = []*statement{s.kernel("to", true), s.add(&statement{verb: updateFrom}), s.add(&statement{verb: updateTo})}
	for _, f := range execute([]*statement{region}).Revise(true) {
		if f.Item == region.item {
			expect.Equal(t, "advice", f.Advice, "Write `map(to: a)` in place of `tofrom` at p.c:1: the host has these bytes already.")
			return
		}
	}
	t.Error("the copy back is no finding")
}
