// Bench measures what omptel costs, as ratios between interleaved runs, and holds them against
// the targets. Run it with `make bench`; docs/performance.md explains the method.
//
// The package is a program for omptel's developers, not a public API.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	runs := flag.Int("runs", 21, "runs of each variant")
	only := flag.String("only", "", "the parts to run, with commas between; docs/performance.md names them")
	eztrace := flag.String("eztrace", "", "the folder that scripts/eztrace prints")
	release := flag.String("release", "", "the prefix of an earlier release's build, to compare with")
	flag.Parse()

	b := newBench(*runs)
	b.eztrace, b.release = *eztrace, *release
	parts := []struct {
		name    string
		measure func()
	}{
		{"core", b.oneCore}, {"irregular", b.irregular}, {"busy", b.busy},
		{"launch", b.launch}, {"single", b.single}, {"jacobi", b.mpiJacobi}, {"private", b.privateMemory}, {"threads", b.threads},
		{"pipeline", b.pipeline}, {"mpi", b.pingPong}, {"absent", b.absent}, {"memory", b.memory}, {"idle", b.idle},
		{"parallel", b.parallel}, {"paused", b.paused}, {"polls", b.polls}, {"callers", b.callers}, {"samples", b.samples},
		{"hashing", b.hashing}, {"savings", b.savings}, {"hashes", b.contentMemory}, {"metrics", b.metricsCost},
	}
	for _, part := range parts {
		if *only == "" || slices.Contains(strings.Split(*only, ","), part.name) {
			part.measure()
		}
	}
	check(os.RemoveAll(b.scratch))
	if b.missed > 0 {
		log.Fatalf("%d targets missed", b.missed)
	}
}

func (b *bench) judge(measure, figure, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
		b.missed++
	}
	fmt.Printf("  %-58s %-10s %-24s %s\n", measure, figure, target, verdict)
}

func (b *bench) atMost(measure string, ratio, limit float64) {
	b.judge(measure, fmt.Sprintf("%.2fx", ratio), fmt.Sprintf("at most %gx", limit), ratio <= limit)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
