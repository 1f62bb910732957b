package devicetrace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

func TestRecordsComeAsTheRunGoesAndOutliveAKill(t *testing.T) {
	t.Parallel()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	// Of 50 regions with 5 records each, the last buffer holds one copy and one delete.
	process := command(t, "testdata/program.c", "endless 50", "AMD_RECORDS=4", "OTEL_BSP_SCHEDULE_DELAY=50").To(collector).Start()
	process.WaitForOutput("50\n")
	collector.WaitFor(t, "the kernels", func(all testkit.Spans) bool { return len(all.Operation("kernel")) >= 49 })
	process.Signal(syscall.SIGKILL)
	result := process.Wait()
	all := collector.WaitFor(t, "the process span", func(all testkit.Spans) bool { return len(all.Role(spans.RoleProcess)) > 0 })
	testkit.Eventually(t, "the loss on stderr", func() bool {
		result.Stderr = process.Stderr()
		return strings.Contains(result.Stderr, "lack the device's own span")
	})
	if issued, timed := collect(t, result, all).tally(t); issued != 150 || timed != 149 {
		t.Errorf("%d of %d have a device span", timed, issued)
	}
}

func TestAFlushThatHangsDoesNotHoldTheExit(t *testing.T) {
	t.Parallel()
	r := trace(t, "plain 9", "AMD_FAULT=flush hangs")
	r.checkNotices(t, "did not hand over its last device records")
	r.checkWhole(t)
}

func TestWhatAnExitHandlerOffloadsIsTimed(t *testing.T) {
	t.Parallel()
	r := trace(t, "exit-handler 2")
	r.checkNotices(t)
	r.checkWhole(t)
	if kernels := len(r.spans.Operation("kernel")); kernels != 3 {
		t.Errorf("%d kernels arrived", kernels)
	}
}

// With one record to a buffer, 1,000 regions need more buffers than there are.
func TestRunningOutOfBuffersIsSurvivedAndCounted(t *testing.T) {
	t.Parallel()
	const mostBuffers, notice = 4096, "keeps nearly all buffers"
	for _, fault := range []string{"hoards", "deaf"} {
		t.Run(fault, func(t *testing.T) {
			r := trace(t, "plain 1000", "AMD_FAULT="+fault, "AMD_RECORDS=1")
			if issued, timed := r.tally(t); timed == 0 || timed == issued || !strings.Contains(r.Stderr, notice) {
				t.Errorf("%d of %d have a device span; stderr has %q", timed, issued, r.Stderr)
			}
			// Three of five records are in the ledger.
			if fault != "deaf" && len(r.ledger) > mostBuffers*3/5+200 {
				t.Errorf("the double went on to trace %d", len(r.ledger))
			}
		})
	}
	t.Run("until they come back", func(t *testing.T) {
		r := trace(t, "patient 1000", "AMD_FAULT=stalls", "AMD_RECORDS=1")
		if _, timed := r.tally(t); timed < mostBuffers*3/5+200 || !strings.Contains(r.Stderr, notice) {
			t.Errorf("%d have a device span; stderr has %q", timed, r.Stderr)
		}
	})
}

func TestTheProgramComesToNoHarm(t *testing.T) {
	t.Parallel()
	for scenario, kernels := range map[string]int{"forks": 2, "blocks-signal": 2, "exits-in-parallel": 1, "surplus": 1} {
		t.Run(scenario, func(t *testing.T) {
			collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
			result := command(t, "../cupti/testdata/scenarios.c", scenario).To(collector).MustRun()
			// A forked child is a process of its own, with the host's times only.
			parents := collector.Spans().Filter(func(s testkit.Span) bool { return s.Resource.Int("process.pid") == int64(result.PID) })
			r := collect(t, result, parents)
			r.checkWhole(t)
			if got := len(r.spans.Operation("kernel")); got != kernels {
				t.Errorf("%d kernels arrived", got)
			}
		})
	}
}

// So the scenario "forks" above does show that omptel prevents the hang.
func TestTheDoubleHangsAForkedChildOfACarelessTool(t *testing.T) {
	t.Parallel()
	tool := testkit.Build{Compiler: "clang-19", Source: "testdata/careless_tool.c", Flags: []string{"-shared", "-fPIC"}}.Compile(t)
	command(t, "../cupti/testdata/scenarios.c", "forks", "AMD_TOOL="+tool).Start().WaitForOutput("a forked child waits for ever")
}

func TestRecordsGoOnAfterAnOffloadLibraryIsClosed(t *testing.T) {
	t.Parallel()
	r := trace(t, "unloads 9", "LIBRARY="+testkit.Compile(t, "testdata/library.c", "-shared", "-fPIC"))
	r.checkNotices(t)
	r.checkWhole(t)
	if kernels := len(r.spans.Operation("kernel")); kernels != 10 {
		t.Errorf("%d of 10 kernels arrived", kernels)
	}
}

// The first buffers fill up while their kernels run. A thread that spins yields hundreds of times in a millisecond.
func TestTheRuntimesThreadDoesNotSpinOnARunningKernel(t *testing.T) {
	t.Parallel()
	r := trace(t, "plain 3", "AMD_KERNEL_MS=300", "AMD_YIELDS=yields")
	r.checkWhole(t)
	text, err := os.ReadFile(filepath.Join(r.Dir, "yields"))
	testkit.Must(t, err)
	var yields, milliseconds int
	_, err = fmt.Sscan(string(text), &yields, &milliseconds)
	testkit.Must(t, err)
	if yields == 0 || yields > milliseconds+1 {
		t.Errorf("the thread yielded %d times in %d ms", yields, milliseconds)
	}
}

func TestMatrixCleanUnderThreadSanitizer(t *testing.T) {
	const flag = "-fsanitize=thread"
	build := filepath.Join(".cache", "sanitized-devicetrace")
	testkit.Command(t, "make", "library", "BUILD="+build, "CC="+testkit.Need(t, "clang-19"), "CFLAGS=-O1 "+flag, "LDFLAGS=-Wl,-z,undefs").
		In(testkit.Root(t)).MustRun()
	prefix := filepath.Join(testkit.Root(t), build)
	testkit.Must(t, os.RemoveAll(filepath.Join(prefix, "bin")))
	testkit.Must(t, os.Symlink(filepath.Dir(testkit.Omptel(t)), filepath.Join(prefix, "bin")))
	program := withDouble(t, "threads", flag, absolute(t, "testdata/threads.c"))

	for _, settings := range [][]string{
		{"AMD_FAULT=none"}, {"AMD_FAULT=spec"}, {"AMD_FAULT=twice"}, {"AMD_FAULT=after finalize"}, {"AMD_FAULT=after device_finalize"},
		{"AMD_FAULT=finalized early"}, {"AMD_FAULT=stalls", "AMD_RECORDS=1"},
	} {
		t.Run(settings[0], func(t *testing.T) {
			collector := testkit.StartReceiver(t, testkit.ReceiverOptions{CountOnly: true})
			// A report makes the exit status other than 0.
			testkit.Command(t, program).To(collector).Env(settings...).
				Env("AMD_TOOL="+filepath.Join(prefix, "lib/libomptel.so"), "TSAN_OPTIONS=atexit_sleep_ms=0").MustRun()
			if totals := collector.Totals(); totals["submit"].Count != 3200 || totals["kernel"].Count == 0 {
				t.Errorf("got %v", totals)
			}
		})
	}
}
