package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const compiler = "clang-19"

type bench struct {
	runs             int
	prefix, scratch  string
	libraries        string // the compiler's
	eztrace, release string
	receiver         *receiver
	missed           int
}

func newBench(runs int) *bench {
	clang := must(filepath.EvalSymlinks(must(exec.LookPath(compiler))))
	return &bench{
		runs:      runs,
		receiver:  startReceiver(),
		prefix:    must(filepath.Abs(cmp.Or(os.Getenv("OMPTEL_TEST_PREFIX"), "build"))),
		scratch:   must(os.MkdirTemp("", "omptel-bench")),
		libraries: filepath.Join(filepath.Dir(clang), "..", "lib"),
	}
}

func output(name string, args ...string) string {
	out, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		log.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
	}
	return string(out)
}

func (b *bench) compile(with, source string, flags ...string) string {
	program := filepath.Join(b.scratch, strings.TrimSuffix(filepath.Base(source), ".c"))
	if _, err := os.Stat(program); err != nil {
		output(with, append([]string{"-O2", "-g", source, "-o", program}, flags...)...)
	}
	return program
}

func (b *bench) offloadFlags() []string {
	triple := strings.TrimSpace(output(compiler, "-dumpmachine"))
	return []string{"-fopenmp", "-fopenmp-targets=" + triple, "-Wl,-rpath," + b.libraries, "-lm"}
}

func (b *bench) compileOffload(source string) string {
	return b.compile(compiler, source, b.offloadFlags()...)
}

// variant is one way to run a program.
type variant struct {
	command []string
	env     []string
	// prefix is the build that traces it, if that is not the one under test.
	prefix string
	// verify is set for a traced run, and judges what the receiver got.
	verify func(received) error
}

// sample is in seconds. Loop and cpu are what the program printed, if it did, and allCPU what confine did.
type sample struct{ whole, loop, cpu, allCPU float64 }

func (b *bench) prepare(v variant) (cmd *exec.Cmd, finish func()) {
	cmd = exec.Command(v.command[0], v.command[1:]...)
	cmd.Dir = b.scratch
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + b.scratch, "LD_LIBRARY_PATH=" + b.libraries, "OMP_TARGET_OFFLOAD=mandatory",
		"OMPI_MCA_orte_tmpdir_base=" + b.scratch, // Open MPI's launches race for a shared one
	}, v.env...)
	if v.verify == nil {
		return cmd, func() {}
	}
	cmd.Env = append(cmd.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+b.receiver.endpoint, "OMP_TOOL_LIBRARIES="+cmp.Or(v.prefix, b.prefix)+"/lib/libomptel.so")
	return cmd, func() {
		if err := v.verify(b.receiver.take()); err != nil {
			log.Fatalf("%v %v: %v", v.command, v.env, err)
		}
		runtime.GC() // now, and not during the next run
	}
}

// run sends the output to a file: a pipe would wait for the sidecar as well.
func (b *bench) run(v variant) sample {
	cmd, finish := b.prepare(v)
	stdout, stderr := must(os.Create(filepath.Join(b.scratch, "out"))), must(os.Create(filepath.Join(b.scratch, "err")))
	cmd.Stdout, cmd.Stderr = stdout, stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		log.Fatalf("%v: %v\n%s", cmd, err, must(os.ReadFile(stderr.Name())))
	}
	result := sample{whole: time.Since(start).Seconds()}
	finish()
	check(errors.Join(stdout.Close(), stderr.Close()))
	printed, confined, _ := strings.Cut(string(must(os.ReadFile(stdout.Name()))), "all ")
	_, _ = fmt.Sscan(printed, &result.loop, &result.cpu)
	_, _ = fmt.Sscan(confined, &result.allCPU)
	return result
}

// series is one variant's samples.
type series []sample

// interleave warms each variant up and then takes them in turn, each round starting with another.
func (b *bench) interleave(rounds int, variants ...variant) []series {
	all := make([]series, len(variants))
	for round := range rounds + 1 {
		for turn := range variants {
			i := (round + turn) % len(variants)
			if result := b.run(variants[i]); round > 0 {
				all[i] = append(all[i], result)
			}
		}
	}
	return all
}

// over and less pair the runs of each round: a machine's speed drifts, and neighbours in time
// share that.
func (s series) over(base series) series {
	return s.pair(base, func(a, b float64) float64 { return a / b })
}
func (s series) less(base series) series {
	return s.pair(base, func(a, b float64) float64 { return a - b })
}

func (s series) pair(base series, with func(a, b float64) float64) (paired series) {
	for i, run := range s {
		paired = append(paired, sample{with(run.whole, base[i].whole), with(run.loop, base[i].loop), with(run.cpu, base[i].cpu), with(run.allCPU, base[i].allCPU)})
	}
	return paired
}

func (s series) sorted(figure func(sample) float64) []float64 {
	values := make([]float64, len(s))
	for i := range s {
		values[i] = figure(s[i])
	}
	slices.Sort(values)
	return values
}

func median(sorted []float64) float64 { return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2 }

func wholeOf(s sample) float64 { return s.whole }

func (s series) whole() float64  { return median(s.sorted(wholeOf)) }
func (s series) loop() float64   { return median(s.sorted(func(s sample) float64 { return s.loop })) }
func (s series) allCPU() float64 { return median(s.sorted(func(s sample) float64 { return s.allCPU })) }
func (s series) cpu() float64    { return median(s.sorted(func(s sample) float64 { return s.cpu })) }
