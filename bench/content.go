package main

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
)

// hashing includes the test that each page can be read. Its system call weighs more on a small copy.
func (b *bench) hashing() {
	program := b.compile("cc", "bench/programs/hashing.c", "-D_GNU_SOURCE", "shim/content/content_hash.c", "-lxxhash")
	fmt.Printf("Hashing, against libxxhash's code for this processor, medians of %d:\n", b.runs)
	for _, bytes := range []int{100_000, 1_000_000, 8_000_000, 64_000_000} {
		runs := b.interleave(b.runs, variant{command: []string{program, strconv.Itoa(bytes)}})[0]
		share := 100 * median(runs.sorted(func(s sample) float64 { return s.cpu / s.loop }))
		measure := fmt.Sprintf("%g MB, at %.1f GB/s", float64(bytes)/1e6, 1/runs.loop())
		b.judge(measure, fmt.Sprintf("%.0f%%", share), "at least 80%", share >= 80)
	}
}

// savings holds the report's saving_seconds against what mending saves in untraced runs.
func (b *bench) savings() {
	program, omptel := b.compileOffload("bench/programs/copies.c"), filepath.Join(b.prefix, "bin", "omptel")
	rounds := min(b.runs, 5)
	fmt.Printf("The time that following the advice saves, against saving_seconds, medians of %d:\n", rounds)
	for _, way := range []string{"duplicate", "refetched", "unused", "oversized", "remapped"} {
		var saved, promised []float64
		for round := range rounds {
			file := filepath.Join(b.scratch, fmt.Sprint(way, round, ".jsonl"))
			b.run(variant{command: []string{omptel, "run", "--content", "--file", file, "--", program, way, "wasteful"}})
			var report struct {
				Runs []struct {
					Saving float64 `json:"saving_seconds"`
				}
			}
			check(json.Unmarshal([]byte(output(omptel, "report", "--format", "json", file)), &report))
			wasteful, mended := b.run(variant{command: []string{program, way, "wasteful"}}), b.run(variant{command: []string{program, way, "mended"}})
			saved, promised = append(saved, wasteful.loop-mended.loop), append(promised, report.Runs[0].Saving)
		}
		slices.Sort(saved)
		slices.Sort(promised)
		ratio := median(saved) / median(promised)
		b.judge(fmt.Sprintf("%s: %.0f ms promised", way, 1e3*median(promised)), fmt.Sprintf("%.2fx", ratio), "within 25%", math.Abs(ratio-1) <= 0.25)
	}
}

func (b *bench) contentMemory() {
	program := b.compileOffload("bench/programs/churn.c")
	var peaks []float64
	for _, copies := range []int64{2_000_000, 20_000_000} {
		v := variant{command: []string{program, fmt.Sprint(copies)}, env: []string{"OMPTEL_CONTENT=on"}, verify: func(got received) error {
			if totals, _ := got.totals(); totals["transfer_to_device"].Count+totals["transfer_from_device"].Count != copies {
				return fmt.Errorf("%v arrived, not %d copies", totals, copies)
			}
			return nil
		}}
		b.inspect(v, func(sidecar string, _ float64) { peaks = append(peaks, megabytes(sidecar, "VmHWM:")) })
	}
	fmt.Printf("The sidecar's peak memory with content: %.1f MB at 2 million copies, %.1f MB at 20 million\n", peaks[0], peaks[1])
	b.atMost("the higher against the lower", slices.Max(peaks)/slices.Min(peaks), 1.1)
}
