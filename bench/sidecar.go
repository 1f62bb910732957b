package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// pipeline runs the Go benchmark that can reach the stages, in a process of its own each time.
func (b *bench) pipeline() {
	binary := filepath.Join(b.scratch, "exporter.test")
	output("go", "test", "-c", "-o", binary, "./exporter")
	figures := map[string][]float64{}
	for range b.runs {
		out := output(binary, "-test.run=^$", "-test.bench=^BenchmarkRingToBatchAgainstSDK$", "-test.benchtime=10x")
		for _, match := range regexp.MustCompile(`([\d.]+) (\S+/span|times-faster)`).FindAllStringSubmatch(out, -1) {
			figures[match[2]] = append(figures[match[2]], must(strconv.ParseFloat(match[1], 64)))
		}
	}
	figure := func(unit string) float64 { return median(slices.Sorted(slices.Values(figures[unit]))) }
	fmt.Printf("Ring to encoded batch: %.0f ns a span; the same spans through the SDK: %.0f ns\n", figure("ns/span"), figure("sdk-ns/span"))
	b.judge("faster than the SDK", fmt.Sprintf("%.1fx", figure("times-faster")), "at least 20x", figure("times-faster") >= 20)
	// A trace, of 10,000 spans, may take one.
	b.judge("allocations a span", fmt.Sprintf("%.5f", figure("allocs/span")), "0", figure("allocs/span") <= 1e-4)
}

// inspect runs a program that prints a line and then waits. It gives the sidecar's folder in /proc to
// look at meanwhile, and the most private memory that it was seen to have, in MB.
func (b *bench) inspect(v variant, look func(sidecar string, private float64)) {
	cmd, finish := b.prepare(v)
	stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(cmd.Start())
	printed := make(chan string, 1)
	go func() { printed <- must(bufio.NewReader(stdout).ReadString('\n')) }()
	var sidecar string
	var private float64
	// It goes on looking for two seconds after the line, for the sums and the metrics.
	for left := 100; left > 0; left -= len(printed) {
		time.Sleep(20 * time.Millisecond)
		if sidecar == "" {
			sidecar = sidecarOf(cmd.Path)
		} else {
			private = max(private, megabytes(sidecar, "RssAnon:"))
		}
	}
	if sidecar == "" {
		log.Fatal("the sidecar is not running")
	}
	look(sidecar, private)
	check(stdin.Close())
	check(cmd.Wait())
	finish()
}

func sidecarOf(program string) string {
	for _, file := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		if words, _ := os.ReadFile(file); strings.HasSuffix(string(words), "\x00export\x00"+program+"\x00") {
			return filepath.Dir(file)
		}
	}
	return ""
}

// megabytes reads a field of a process's status.
func megabytes(process, field string) float64 {
	_, after, _ := strings.Cut(string(must(os.ReadFile(process+"/status"))), field)
	return must(strconv.ParseFloat(strings.Fields(after)[0], 64)) * 1024 / 1e6
}

func (b *bench) memory() {
	var peaks []float64
	for _, regions := range []int{2_000_000, 20_000_000} {
		b.inspect(b.launchProgram(regions, 1, "wait").traced(regions, 1), func(sidecar string, _ float64) {
			peaks = append(peaks, megabytes(sidecar, "VmHWM:"))
		})
	}
	fmt.Printf("The sidecar's peak memory: %.1f MB at 2 million regions, %.1f MB at 20 million\n", peaks[0], peaks[1])
	b.judge("the higher", fmt.Sprintf("%.1f MB", slices.Max(peaks)), "under 64 MB", slices.Max(peaks) < 64)
	b.atMost("the higher against the lower", slices.Max(peaks)/slices.Min(peaks), 1.1)
}

// busy measures the sidecar from the second second of a run on, so without the start and the first spans.
func (b *bench) busy() {
	const regions, span = 8_000_000, 12 * time.Second
	cmd, finish := b.prepare(b.launchProgram(regions, 1).traced(regions, 1))
	check(cmd.Start())
	time.Sleep(time.Second)
	sidecar := sidecarOf(cmd.Path)
	before := cpuTime(sidecar)
	time.Sleep(span)
	used := cpuTime(sidecar) - before
	if used <= 0 {
		log.Fatalf("%d regions took under %v, and so are too few to keep the sidecar busy", regions, span)
	}
	check(cmd.Wait())
	finish()
	share := 100 * float64(used) / float64(span)
	fmt.Printf("A sidecar beside a thread that runs nothing but tiny regions, over %v:\n", span)
	b.judge("share of a core", fmt.Sprintf("%.2f%%", share), "at most 2%", share <= 2)
}

func (b *bench) idle() {
	const span = 20 * time.Second
	b.inspect(b.launchProgram(1, 1, "wait").traced(1, 1), func(sidecar string, _ float64) {
		time.Sleep(time.Second)
		before := cpuTime(sidecar)
		time.Sleep(span)
		share := 100 * float64(cpuTime(sidecar)-before) / float64(span)
		fmt.Printf("An idle sidecar, over %v:\n", span)
		b.judge("share of a core", fmt.Sprintf("%.2f%%", share), "at most 0.2%", share <= 0.2)
	})
}

func cpuTime(process string) (total time.Duration) {
	for _, file := range must(filepath.Glob(process + "/task/*/schedstat")) {
		total += time.Duration(must(strconv.ParseInt(strings.Fields(string(must(os.ReadFile(file))))[0], 10, 64)))
	}
	return total
}
