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
	program := b.compile(compiler, "bench/programs/interrupted.c", "-fopenmp", "-Wl,-rpath,"+b.libraries)
	with := variant{command: []string{b.compile("cc", "bench/programs/confine.c"), program}}.counting("parallel", 1)
	all := b.interleave(b.runs, with.with("OMPTEL_SAMPLING=off"), with)
	interrupted := func(runs series) float64 {
		return median(runs.sorted(func(s sample) float64 { return 100 * (s.cpu/s.loop - 1) }))
	}
	others := func(runs series) float64 {
		return median(runs.sorted(func(s sample) float64 { return 1e3 * (s.allCPU - s.cpu) }))
	}
	fmt.Printf("Interruptions add %.2f%% to %.1f s of host code without samples, and %.2f%% with them. The sidecar and the start take %.1f ms and %.1f ms.\n",
		interrupted(all[0]), all[0].cpu(), interrupted(all[1]), others(all[0]), others(all[1]))
	cost := interrupted(all[1]) - interrupted(all[0])
	b.judge("the program's CPU time, against no samples", fmt.Sprintf("%+.2f%%", cost), "under 0.5%", cost < 0.5)
}
