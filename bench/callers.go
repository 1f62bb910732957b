package main

import (
	"fmt"
	"strconv"

	"github.com/omptel/omptel/testkit"
)

// callers measures what call paths add, at the depth of a usual solver and at twice that.
func (b *bench) callers() {
	const calls, usualDepth, off = 2_000_000, 6, "OMPTEL_CALLERS=off"
	for _, depth := range []int{usualDepth, 2 * usualDepth} {
		bare := variant{command: []string{b.compileOffload("bench/programs/nested.c"), strconv.Itoa(3 * regions), strconv.Itoa(depth)}}
		all := b.interleave(b.runs, bare, bare.with(off).counting("target", 3*regions), bare.counting("target", 3*regions))
		without, with := all[1].over(all[0]).loop(), all[2].over(all[0]).loop()

		_, ranks := b.asRanks(1, b.compile("mpicc.openmpi", "bench/programs/nested_mpi.c"), strconv.Itoa(calls), strconv.Itoa(depth))
		ranks.verify = func(got received) error { return checkCalls(got.spans(), "MPI_Barrier", testkit.Total{Count: calls}) }
		pathless := ranks
		pathless.env = append([]string{off}, ranks.env...)
		all = b.interleave(b.runs, pathless, ranks)
		added := all[1].less(all[0]).loop() / calls * 1e9

		fmt.Printf("Under %d functions, thread CPU time without and with call paths:\n", depth)
		fmt.Printf("  a tiny region, against no tool: %.2fx and %.2fx; an MPI call: %.0f ns and %.0f ns\n",
			without, with, all[0].loop()/calls*1e9, all[1].loop()/calls*1e9)
		if depth == usualDepth {
			b.judge("what call paths add to a region", fmt.Sprintf("%.3fx", with-without), "at most 0.03x", with-without <= 0.03)
			b.judge("what call paths add to an MPI call", fmt.Sprintf("%.0f ns", added), "at most 25 ns", added <= 25)
		}
	}
}
