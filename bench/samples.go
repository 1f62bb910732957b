package main

import (
	"fmt"

	"github.com/omptel/omptel/sampling"
)

// samples sets a run whose host code is sampled against one whose is not. The kernel's work for a sample counts as the program's CPU time.
func (b *bench) samples() {
	if obstacle := sampling.Check(); obstacle != nil {
		fmt.Printf("The cost of samples is not measured, because %s.\n", obstacle.Reason)
		return
	}
	program := b.compile(compiler, "bench/programs/compute.c", "-fopenmp", "-Wl,-rpath,"+b.libraries)
	with := variant{command: []string{b.compile("cc", "bench/programs/confine.c"), program}}.counting("parallel", 1)
	all := b.interleave(b.runs, with.with("OMPTEL_SAMPLING=off"), with)
	others := func(s sample) float64 { return s.allCPU - s.cpu }
	fmt.Printf("Host code on a full node: %.3f s of CPU time without samples, and %.3f s with them. The sidecar and the start take %.1f ms and %.1f ms.\n",
		all[0].cpu(), all[1].cpu(), 1e3*median(all[0].sorted(others)), 1e3*median(all[1].sorted(others)))
	cost := 100 * (all[1].over(all[0]).cpu() - 1)
	b.judge("the program's CPU time, against no samples", fmt.Sprintf("%+.2f%%", cost), "under 0.5%", cost < 0.5)
}
