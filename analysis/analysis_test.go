package analysis_test

import (
	"fmt"
	"testing"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/testkit/expect"
)

// program plays regions to an Analysis. Each operation takes a nanosecond.
type program struct {
	*analysis.Analysis
	items map[string]*event.Item
}

func start() *program { return &program{analysis.New(), map[string]*event.Item{}} }

func (p *program) item(name string) *event.Item {
	if p.items[name] == nil {
		p.items[name] = &event.Item{Variable: name, Index: len(p.items)}
	}
	return p.items[name]
}

func (p *program) op(kind event.Kind, name string, host, bytes uint64) event.Operation {
	op := event.Operation{Item: p.item(name), Origin: p.item(name), Host: host, SrcAddress: host, DestAddress: host, Bytes: bytes}
	op.Kind, op.End = kind, 1
	return op
}

func (p *program) run(operations ...event.Operation) {
	p.HostDone(&event.Region{Operations: operations})
}

var kernel = event.Operation{Class: event.Class{Kind: event.Submit}}

func (p *program) mapTo(name string, host, bytes uint64) {
	p.run(p.op(event.Alloc, name, host, bytes), p.op(event.ToDevice, name, host, bytes), kernel, p.op(event.Delete, name, host, bytes))
}

func brief(findings []analysis.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%s %s: %d, %d B", f.Kind, f.Item.Variable, f.Count, f.Bytes))
	}
	return lines
}

func TestRepeatedMappings(t *testing.T) {
	for name, test := range map[string]struct {
		times uint64
		pass  func(p *program, i uint64)
		want  []string
	}{
		"ten times":    {10, func(p *program, _ uint64) { p.mapTo("u", 1<<20, 2000) }, nil},
		"eleven times": {11, func(p *program, _ uint64) { p.mapTo("u", 1<<20, 2000) }, []string{"repeated_mapping u: 11, 22000 B"}},
		"growing":      {20, func(p *program, i uint64) { p.mapTo("u", 1<<20, 2000+i) }, []string{"repeated_mapping u: 20, 40190 B"}},
		"shrinking from the front": {
			20, func(p *program, i uint64) { p.mapTo("u", 1<<20+i, 2000-i) }, []string{"repeated_mapping u: 20, 39810 B"},
		},
		"chunks with a halo": {100, func(p *program, i uint64) { p.mapTo("u", 1<<20+i*8000, 8200) }, nil},
		"one hot range among a flood of cold ones": {100_000, func(p *program, i uint64) {
			p.mapTo("u", 1<<30+i*8000, 8000)
			if i >= 99_950 {
				p.mapTo("u", 1<<20, 8000)
			}
		}, []string{"repeated_mapping u: 50, 400000 B"}},
		"small arrays are one finding, not two": {
			1000, func(p *program, _ uint64) { p.mapTo("u", 1<<20, 2000) }, []string{"repeated_mapping u: 1000, 2000000 B"},
		},
		"scratch space": {20, func(p *program, _ uint64) {
			p.run(p.op(event.Alloc, "u", 1<<20, 2000), kernel, p.op(event.Delete, "u", 1<<20, 2000))
		}, []string{"repeated_allocation u: 20, 40000 B"}},
		"scratch space by hand": {20, func(p *program, _ uint64) {
			p.run(p.op(event.Alloc, "", 0, 2000), kernel, p.op(event.Delete, "", 0, 2000))
		}, []string{"repeated_allocation : 20, 40000 B"}},
		"many buffers by hand, all alive at once": {40, func(p *program, i uint64) {
			p.run(p.op([]event.Kind{event.Alloc, event.Delete}[i/20], "", 0, 2000), kernel)
		}, nil},
		"allocated by hand": {20, func(p *program, _ uint64) {
			p.run(p.op(event.Alloc, "", 0, 2000), p.op(event.ToDevice, "", 1<<20, 2000), kernel, p.op(event.Delete, "", 1<<20, 2000))
		}, []string{"repeated_mapping : 20, 40000 B"}},
	} {
		p := start()
		for i := range test.times {
			test.pass(p, i)
		}
		expect.Equal(t, name, brief(p.Revise(true)), test.want)
	}
}

func TestAFullTableOfRangesSamplesAndSaysSo(t *testing.T) {
	const ranges, passes = 150_000, 11
	p := start()
	for range passes {
		for i := range uint64(ranges) {
			p.mapTo("u", 1<<20+i*4096, 4096)
		}
	}
	found := p.Revise(true)
	if len(found) != 1 || found[0].Sampling < 2 || found[0].Count < ranges*passes*97/100 || found[0].Count > ranges*passes*103/100 {
		t.Errorf("got %+v", found)
	}
}

func TestSmallTransfers(t *testing.T) {
	for name, test := range map[string]struct {
		copiesPerKernel, bytes, stride uint64
		found                          bool
	}{
		"a residual": {1, 8, 0, false}, "five scalars": {5, 8, 0, true}, "an array, element by element": {1, 8, 8, true},
		"a halo": {26, 800, 0, false}, "rows": {50, 800, 800, true}, "large copies": {50, 4096, 0, false},
	} {
		p := start()
		p.run(p.op(event.Alloc, "array", 1<<30, 16_000))
		for i := range uint64(2000) {
			if i%test.copiesPerKernel == 0 {
				p.run(kernel)
			}
			p.run(p.op(event.FromDevice, "x", 1<<20+i*test.stride, test.bytes))
		}
		expect.Equal(t, name, len(p.Revise(true)) == 1, test.found)
	}
}

func TestAFindingIsRevisedSeldomAndWithdrawnIfItNoLongerHolds(t *testing.T) {
	p, revisions := start(), 0
	for i := range 100_000 {
		p.run(p.op(event.ToDevice, "x", 1<<20, 8), kernel)
		if i%100 == 0 {
			revisions += len(p.Revise(false))
		}
	}
	if revisions < 10 || revisions > 25 {
		t.Errorf("%d revisions", revisions)
	}
	p.run(p.op(event.Alloc, "array", 1<<30, 16_000)) // so its kernels do real work after all
	last := p.Revise(false)
	expect.Equal(t, "findings", brief(last), []string{"small_transfers x: 0, 0 B"})
	expect.Equal(t, "revision", last[0].Revision, int64(revisions+1))
}

func TestFindingsPastTheLimitAreSummedUp(t *testing.T) {
	p := start()
	for item := range uint64(500) {
		for range 20 {
			p.mapTo(fmt.Sprint(item), 1<<20+item*2000, 2000)
		}
	}
	found := p.Revise(true)
	expect.Equal(t, "findings", len(found), 201)
	expect.Equal(t, "the rest", brief(found[200:]), []string{"repeated_mapping : 6000, 12000000 B"})
}
