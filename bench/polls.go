package main

import (
	"fmt"
	"strconv"

	"github.com/omptel/omptel/spans"
)

func (b *bench) polls() {
	const polls, mostAdded = 5_000_000, 10
	bare, traced := b.asRanks(1, b.compile("mpicc.openmpi", "bench/programs/poll.c"), strconv.Itoa(polls))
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
