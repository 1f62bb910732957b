package main

// This file measures as on a full node, where the sidecar has no core but the rank's.

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/omptel/omptel/testkit"
)

func (b *bench) onOneCore(v variant) variant {
	v.command = slices.Concat([]string{b.compile(compiler, "bench/programs/confine.c")}, v.command)
	return v
}

func (b *bench) oneCore() {
	all := b.launchVariants(b.onOneCore(b.launchProgram(regions, 1)), "on one core")
	none, defaults, unlimited, profiler := all[0], all[2], all[3], all[4]
	b.atMost("whole process, defaults, against no tool", defaults.over(none).whole(), 1.15)
	b.atMost("CPU time of both processes, against no tool", defaults.over(none).allCPU(), 1.15)
	b.atMost("the same, every span, against LLVM's profiler", unlimited.over(profiler).allCPU(), 0.33)

	// The start and the first spans cost the same in a run of any length.
	long := b.onOneCore(b.launchProgram(10*regions, 1))
	all = b.interleave(b.runs/2, long, b.withIdleCallbacks(long), b.withClockCallbacks(long), long.traced(10*regions, 1))
	fmt.Printf("  Ten times as many regions, CPU time against no tool: callbacks that do nothing %.2fx, that read the clock %.2fx, omptel %.2fx\n",
		all[1].over(all[0]).allCPU(), all[2].over(all[0]).allCPU(), all[3].over(all[0]).allCPU())

	bare := b.onOneCore(variant{command: []string{b.compileOffload("bench/programs/stall.c"), strconv.Itoa(5 * regions)}})
	stalls := b.interleave(b.runs, bare, bare.traced(5*regions, 1))
	fmt.Printf("  The longest stall of a run: %.2f ms with no tool, %.2f ms traced\n", stalls[0].loop()*1e3, stalls[1].loop()*1e3)
}

// irregular runs regions that are not all alike.
func (b *bench) irregular() {
	program := b.compileOffload("bench/programs/irregular.c")
	measure := func(kind string) []series {
		bare := b.onOneCore(variant{command: []string{program, kind, strconv.Itoa(regions)}})
		variants := []variant{bare, bare.counting("target", regions)}
		if b.release != "" {
			variants = append(variants, variants[1])
			variants[2].prefix = b.release
		}
		return b.interleave(b.runs, variants...)
	}
	fmt.Printf("%d tiny regions on one core, CPU time of both processes:\n", regions)
	all := measure("update")
	b.atMost("each after a target update, against no tool", all[1].over(all[0]).allCPU(), 1.25)
	all = measure("moving")
	fmt.Printf("  each at another address, against no tool: %.2fx\n", all[1].over(all[0]).allCPU())
	if b.release != "" {
		b.atMost("each at another address, against the release", all[1].over(all[2]).allCPU(), 1)
	}
}

// asRanks gives the launch of one rank for each core, untraced and under omptel run.
func (b *bench) asRanks(ranks int, command ...string) (bare, traced variant) {
	launcher := []string{"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe",
		"--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo", "-np", strconv.Itoa(ranks)}
	return variant{command: slices.Concat(launcher, command)},
		variant{command: slices.Concat(launcher, []string{filepath.Join(b.prefix, "bin/omptel"), "run", "--"}, command)}
}

func checkCalls(all testkit.Spans, function string, want testkit.Total) error {
	var total testkit.Total
	for _, span := range all.With("mpi.operation", function) {
		total.Count += max(span.Attributes.Int("omptel.folded.count"), 1)
		total.Bytes += span.Attributes.Int("mpi.bytes")
	}
	if total != want {
		return fmt.Errorf("%s: %+v arrived, not %+v", function, total, want)
	}
	return nil
}

func (b *bench) pingPong() {
	const rounds = 200_000
	program := []string{b.compile("mpicc.openmpi", "bench/programs/pingpong.c"), strconv.Itoa(rounds)}
	clocks := b.compile("mpicc.openmpi", "bench/programs/clocks.c", "-shared", "-fPIC")
	bare, traced := b.asRanks(2, program...)
	floor, _ := b.asRanks(2, slices.Concat([]string{"env", "LD_PRELOAD=" + clocks}, program)...)
	traced.verify = func(got received) error {
		all, want := got.spans(), testkit.Total{Count: 2 * rounds, Bytes: 2 * rounds * 8}
		if err := checkCalls(all, "MPI_Send", want); err != nil {
			return err
		}
		return checkCalls(all, "MPI_Recv", want)
	}
	peer, _ := b.asRanks(2, slices.Concat([]string{
		"env", "LD_LIBRARY_PATH=" + b.eztrace, "EZTRACE_LIBRARY_PATH=" + b.eztrace, "EZTRACE_TRACE=openmpi",
		"LD_PRELOAD=" + b.eztrace + "/libeztrace-openmpi.so:" + b.eztrace + "/libeztrace-lib.so",
	}, program)...)
	peer.command = slices.Concat([]string{"sh", "-c", `rm -rf pingpong_trace && exec "$@"`, "sh"}, peer.command)
	for _, v := range []*variant{&bare, &floor, &traced, &peer} { // so that no sidecar finds a spare core
		v.command = slices.Concat([]string{"taskset", "-c", "0,1"}, v.command)
	}
	all := b.interleave(b.runs, bare, floor, traced, peer)
	// Each round is two sends and two receives, and each waits for the one before.
	byClocks, byUs := all[1].less(all[0]).loop()/(4*rounds)*1e9, all[2].less(all[0]).loop()/(4*rounds)*1e9
	fmt.Printf("8-byte ping-pong on two of %d cores, %.0f ns a round untraced; reading the clock twice adds %.0f ns to a call:\n",
		runtime.NumCPU(), all[0].loop()/rounds*1e9, byClocks)
	b.judge("time that omptel adds to a call", fmt.Sprintf("%.0f ns", byUs), "at most 100 ns", byUs <= 100)
	byPeer := all[3].less(all[0]).loop() / (4 * rounds) * 1e9
	b.atMost(fmt.Sprintf("against the %.0f ns that EZTrace adds", byPeer), byUs/byPeer, 0.25)

	// The start and the first spans cost the same in a run of any length.
	bare.command[len(bare.command)-1], traced.command[len(traced.command)-1] = strconv.Itoa(10*rounds), strconv.Itoa(10*rounds)
	traced.verify = func(got received) error {
		return checkCalls(got.spans(), "MPI_Send", testkit.Total{Count: 20 * rounds, Bytes: 20 * rounds * 8})
	}
	all = b.interleave(b.runs/2, bare, traced)
	fmt.Printf("  Ten times as many rounds: omptel adds %.0f ns to a call\n", all[1].less(all[0]).loop()/(40*rounds)*1e9)
}

// mpiJacobi is what a real, if small, solver sees.
func (b *bench) mpiJacobi() {
	const steps = 20_000
	ranks := runtime.NumCPU()
	check(os.Setenv("OMPI_CC", compiler))
	program := b.compile("mpicc.openmpi", "examples/mpi-jacobi/mpi-jacobi.c", append(b.offloadFlags(), "-I"+filepath.Join(b.prefix, "include"), "-ldl")...)
	bare, traced := b.asRanks(ranks, program, strconv.Itoa(steps), strconv.Itoa(ranks)) // so no rank stalls
	bare, traced = bare.with("OMP_NUM_THREADS=1"), traced.with("OMP_NUM_THREADS=1")
	traced.verify = func(got received) error {
		all, calls := got.spans(), int64(steps*ranks)
		if kernels := all.Totals()["submit"].Count; kernels != calls {
			return fmt.Errorf("%d kernels arrived", kernels)
		}
		return checkCalls(all, "MPI_Allreduce", testkit.Total{Count: calls, Bytes: 8 * calls})
	}
	all := b.interleave(b.runs, bare, traced)
	ratios := all[1].over(all[0]).sorted(wholeOf)
	fmt.Printf("mpi-jacobi, %d steps of %.0f µs with a rank on each of %d cores:\n", steps, all[0].whole()/steps*1e6, ranks)
	b.atMost("whole launch, against no tool", median(ratios), 1.04)
	fmt.Printf("  half of the rounds lie from %.3fx to %.3fx\n", ratios[len(ratios)/4], ratios[len(ratios)*3/4])
}

// privateMemory runs a program of many sites and threads with metrics on.
func (b *bench) privateMemory() {
	const sites, threads, passes = 1000, 8, 100
	source := filepath.Join(b.scratch, "sites.c")
	check(os.WriteFile(source, fmt.Appendf(nil, `#include <stdio.h>
static void pass(void) {
  double a[16] = {0};
%s}
int main(void) {
#pragma omp parallel num_threads(%d)
  for (int i = 0; i < %d; i++) pass();
  puts("done");
  fflush(stdout);
  return getchar() == 0;
}
`, strings.Repeat("#pragma omp target map(tofrom : a)\n  a[0] += 1;\n", sites), threads, passes), 0o600))
	v := variant{command: []string{b.compileOffload(source)}}.with("OTEL_METRICS_EXPORTER=otlp", "OTEL_METRIC_EXPORT_INTERVAL=1000")
	before := b.receiver.metrics.Load()
	b.inspect(v.traced(sites*threads*passes, 1), func(sidecar string, peak float64) {
		if b.receiver.metrics.Load() == before {
			check(fmt.Errorf("no metrics have come from %s", sidecar))
		}
		fmt.Printf("The sidecar with %d threads, %d sites and metrics: %.1f MB resident at most, rings and program text included\n",
			threads, sites, megabytes(sidecar, "VmHWM:"))
		b.judge("its private memory, at most", fmt.Sprintf("%.1f MB", peak), "at most 16 MB", peak <= 16)
	})
}
