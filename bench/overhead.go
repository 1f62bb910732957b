package main

import (
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/omptel/omptel/testkit"
)

const (
	regions            = 100_000
	pairsPerRegion     = 6
	callbacksPerRegion = 2 * pairsPerRegion
	arrayBytes         = 16 * 8
)

func (b *bench) launchProgram(regions, threads int, more ...string) variant {
	program := b.compileOffload("bench/programs/launch.c")
	return variant{command: append([]string{program, strconv.Itoa(regions), strconv.Itoa(threads)}, more...)}
}

func (v variant) with(env ...string) variant {
	v.env = env
	return v
}

// traced requires the totals of so many of launch.c's regions, so that speed is never bought with loss.
func (v variant) traced(regions, leastSpans int) variant {
	v.verify = func(got received) error {
		totals, spans := got.totals()
		n := int64(regions)
		for operation, bytes := range map[string]int64{
			"target": 0, "submit": 0, "alloc": arrayBytes, "delete": arrayBytes,
			"transfer_to_device": arrayBytes, "transfer_from_device": arrayBytes,
		} {
			if want := (testkit.Total{Count: n, Bytes: n * bytes}); totals[operation] != want {
				return fmt.Errorf("%s: %+v arrived, not %+v", operation, totals[operation], want)
			}
		}
		if spans < leastSpans {
			return fmt.Errorf("%d spans arrived, not %d", spans, leastSpans)
		}
		return nil
	}
	return v
}

// launchVariants runs tiny regions with no tool, idle callbacks, omptel, omptel unlimited and LLVM's profiler.
func (b *bench) launchVariants(bare variant, where string) []series {
	names := []string{"no tool", "callbacks that do nothing", "omptel, defaults", "omptel, every span", "LLVM's profiler"}
	all := b.interleave(b.runs, bare, b.withIdleCallbacks(bare), bare.traced(regions, 1),
		bare.with("OMPTEL_SPAN_RATE=unlimited").traced(regions, pairsPerRegion*regions),
		bare.with("LIBOMPTARGET_PROFILE=p.json", "LIBOMPTARGET_PROFILE_GRANULARITY=0"))
	none := all[0]
	fmt.Printf("%d tiny regions %s, medians of %d:\n", regions, where, b.runs)
	for i, s := range all {
		fmt.Printf("  %-28s %6.2f µs a region   loop %5.2fx   whole process %5.2fx\n",
			names[i], s.loop()/regions*1e6, s.over(none).loop(), s.over(none).whole())
	}
	return all
}

func (b *bench) launch() {
	all := b.launchVariants(b.launchProgram(regions, 1), "with a core to spare")
	none, defaults, unlimited, profiler := all[0], all[2], all[3], all[4]
	b.atMost("time in the loop, defaults, against no tool", defaults.over(none).loop(), 1.3)
	b.atMost("whole process, defaults, against no tool", defaults.over(none).whole(), 1.6)
	b.atMost("whole process, every span, against LLVM's profiler", unlimited.over(profiler).whole(), 0.5)
}

func (b *bench) single() {
	bare := b.launchProgram(1, 1)
	all := b.interleave(3*b.runs, bare, bare.traced(1, pairsPerRegion))
	fmt.Printf("One region: %.1f ms with no tool, %.1f ms traced\n", all[0].whole()*1e3, all[1].whole()*1e3)
	added := all[1].less(all[0]).whole() * 1e3
	b.judge("time that omptel adds", fmt.Sprintf("%.1f ms", added), "at most 8 ms", added <= 8)
}

func (b *bench) threads() {
	one, two := b.launchProgram(regions, 1), b.launchProgram(regions, 2)
	all := b.interleave(2*b.runs, one, one.traced(regions, 1), two, two.traced(2*regions, 1))
	addedByOne := all[1].less(all[0]).cpu() / (regions * callbacksPerRegion)
	addedByTwo := all[3].less(all[2]).cpu() / (2 * regions * callbacksPerRegion)
	fmt.Printf("Thread CPU time added to a callback: %.0f ns with one thread, %.0f ns with two\n", addedByOne*1e9, addedByTwo*1e9)
	b.atMost("two offloading threads against one", addedByTwo/addedByOne, 1.2)
}

func (b *bench) absent() {
	const rounds, callsPerRound = 50_000_000, 4
	program := b.compile(compiler, "bench/programs/absent.c", "-I"+filepath.Join(b.prefix, "include"), "-ldl")
	loopOf := func(kind string) variant { return variant{command: []string{program, strconv.Itoa(rounds), kind}} }
	all := b.interleave(b.runs, loopOf("branches"), loopOf("calls"))
	fmt.Printf("With no tool, a call of omptel.h takes %.2f ns\n", all[1].loop()/(rounds*callsPerRound)*1e9)
	// Loops this short differ by their alignment; a real call would cost several times as much.
	b.atMost("against a bare load and branch", all[1].over(all[0]).loop(), 1.5)
}
