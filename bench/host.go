package main

import (
	"fmt"
	"strconv"
)

const parallelRegions = 300_000

func (b *bench) parallelProgram() variant {
	program := b.compile(compiler, "bench/programs/parallel.c", "-fopenmp", "-Wl,-rpath,"+b.libraries)
	return variant{command: []string{program, strconv.Itoa(parallelRegions)}}
}

func (b *bench) withIdleCallbacks(v variant) variant {
	return v.with("OMP_TOOL_LIBRARIES=" + b.compile(compiler, "bench/programs/floor.c", "-shared", "-fPIC"))
}

// withClockCallbacks is the least that a tool does which times every operation.
func (b *bench) withClockCallbacks(v variant) variant {
	return v.with("OMP_TOOL_LIBRARIES=" + b.compile(compiler, "bench/programs/clock_floor.c", "-shared", "-fPIC"))
}

// counting requires that so many of an operation arrive.
func (v variant) counting(operation string, count int64) variant {
	v.verify = func(got received) error {
		if totals, _ := got.totals(); totals[operation].Count != count {
			return fmt.Errorf("%s: %d arrived, not %d", operation, totals[operation].Count, count)
		}
		return nil
	}
	return v
}

func (b *bench) parallel() {
	bare := b.parallelProgram()
	all := b.interleave(b.runs, bare, b.withIdleCallbacks(bare), bare.counting("parallel", parallelRegions))
	fmt.Printf("An empty parallel region of two threads: %.0f ns with no tool, %.0f ns with callbacks that do nothing, %.0f ns traced\n",
		all[0].loop()/parallelRegions*1e9, all[1].loop()/parallelRegions*1e9, all[2].loop()/parallelRegions*1e9)
	b.atMost("against callbacks that do nothing", all[2].over(all[1]).loop(), 1.15)
}

func (b *bench) paused() {
	offload, host := b.launchProgram(regions, 1), b.parallelProgram()
	all := b.interleave(2*b.runs,
		b.withIdleCallbacks(offload), offload.with("OMPTEL_START=paused").counting("target", 0),
		b.withIdleCallbacks(host), host.with("OMPTEL_START=paused").counting("parallel", 0))
	fmt.Println("A paused program, against callbacks that do nothing:")
	b.atMost("tiny target regions", all[1].over(all[0]).loop(), 1.02)
	b.atMost("empty parallel regions", all[3].over(all[2]).loop(), 1.02)
}
