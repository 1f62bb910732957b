package main

import (
	"fmt"
	"log"
	"time"
)

// metricsCost sets the sidecar's CPU time with metrics against that without. Nearly all events are
// folded, which is when the share of metrics is largest.
func (b *bench) metricsCost() {
	const regions = 2_000_000
	without := b.launchProgram(regions, 1, "wait").traced(regions, 1)
	variants := []variant{without, without.with("OTEL_METRICS_EXPORTER=otlp")}
	all, before := make([]series, len(variants)), b.receiver.metrics.Load()
	for round := range b.runs {
		for turn := range variants {
			i := (round + turn) % len(variants)
			b.inspect(variants[i], func(sidecar string, _ float64) {
				all[i] = append(all[i], sample{cpu: cpuTime(sidecar).Seconds()})
			})
		}
	}
	if b.receiver.metrics.Load() == before {
		log.Fatal("no metrics have come")
	}
	fmt.Printf("The sidecar's CPU time for a region: %v, and %v with metrics\n",
		time.Duration(all[0].cpu()*1e9/regions), time.Duration(all[1].cpu()*1e9/regions))
	b.atMost("with metrics, against without", all[1].over(all[0]).cpu(), 1.03)
}
