package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/omptel/omptel/spans"
)

func (b *bench) polls() {
	const polls, mostAdded = 5_000_000, 10
	launcher := []string{"mpirun.openmpi", "--allow-run-as-root",
		"--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo", "-np", "1"}
	program := []string{b.compile("mpicc.openmpi", "bench/programs/poll.c"), strconv.Itoa(polls)}
	bare := variant{command: slices.Concat(launcher, program)}
	traced := variant{command: slices.Concat(launcher, []string{filepath.Join(b.prefix, "bin/omptel"), "run", "--"}, program)}
	traced.verify = func(got received) error {
		if runs := got.spans().Named("MPI_Test"); len(runs) != 1 || runs[0].Attributes.Int(spans.KeyMPIPolls) != polls {
			return fmt.Errorf("want one span for %d polls, got %v", polls, runs)
		}
		return nil
	}
	all := b.interleave(b.runs, bare, traced)
	added := all[1].less(all[0]).loop() / polls * 1e9
	fmt.Printf("An MPI_Test that finds nothing takes %.1f ns untraced\n", all[0].loop()/polls*1e9)
	b.judge("added to a poll", fmt.Sprintf("%.1f ns", added), fmt.Sprintf("at most %d ns", mostAdded), added <= mostAdded)
}
