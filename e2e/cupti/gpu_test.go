package cupti_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

// gpuCheck is a workload and what must hold of its run.
type gpuCheck struct {
	workload string
	verify   func(run) error
	// fault is one of the double's that must make it fail.
	fault string
}

func gpuChecks() []gpuCheck {
	return []gpuCheck{
		{"copies", func(r run) error { return errors.Join(eachSubmitHasOneKernel(r, 3), copiedBytesAgree(r)) }, "short copies"},
		{"nowait", nowaitRegionsHaveKernels, "second kernel"},
		{"threads", threadsHaveKernels, "missing"},
		{"spin", spinsAreTimedRight, "fast clock"},
	}
}

// clockSlack is how far the driver may misplace the GPU's clock against the host's.
const clockSlack = int64(time.Millisecond)

func eachSubmitHasOneKernel(r run, count int) error {
	submits := r.spans.Operation("submit")
	if len(submits) != count {
		return fmt.Errorf("%d submits arrived, not %d", len(submits), count)
	}
	for _, submit := range submits {
		kernels := r.spans.Children(submit).Operation("kernel")
		if len(kernels) != 1 {
			return fmt.Errorf("a submit has %d kernels", len(kernels))
		}
		if delay := kernels[0].Start - submit.Start; delay < -clockSlack || delay > int64(time.Minute) {
			return fmt.Errorf("a kernel starts %v after its submit", time.Duration(delay))
		}
	}
	return nil
}

func copiedBytesAgree(r run) error {
	for _, direction := range []string{"to_device", "from_device"} {
		transfers := r.spans.Operation("transfer_" + direction)
		if len(transfers) == 0 {
			return fmt.Errorf("no transfer_%s arrived", direction)
		}
		for _, transfer := range transfers {
			copied := r.spans.Children(transfer).With(spans.KeyCopyDirection, direction).Totals()["device_copy"].Bytes
			if reported := transfer.Attributes.Int(spans.KeyBytes); copied != reported {
				return fmt.Errorf("%s: the runtime reports %d bytes and the device %d", transfer.Name, reported, copied)
			}
		}
	}
	return nil
}

func nowaitRegionsHaveKernels(r run) error {
	if regions := r.spans.Operation("target").With(spans.KeyNowait, true); len(regions) != 4 {
		return fmt.Errorf("%d nowait regions arrived, not 4", len(regions))
	}
	return errors.Join(eachSubmitHasOneKernel(r, 4), copiedBytesAgree(r))
}

func threadsHaveKernels(r run) error {
	threads := map[int64]bool{}
	for _, region := range r.spans.Operation("target") {
		threads[region.Attributes.Int(spans.KeyThread)] = true
	}
	if len(threads) != 4 {
		return fmt.Errorf("regions of %d threads arrived, not of 4", len(threads))
	}
	return errors.Join(eachSubmitHasOneKernel(r, 100), copiedBytesAgree(r))
}

// The median leaves out a first launch, and a kernel that had to share the device.
func spinsAreTimedRight(r run) error {
	kernels, measured := r.spans.Operation("kernel"), strings.Fields(r.Stdout)
	if len(kernels) != len(measured) || len(kernels) == 0 {
		return fmt.Errorf("%d kernels arrived, and %d ran", len(kernels), len(measured))
	}
	slices.SortFunc(kernels, func(a, b testkit.Span) int { return int(a.Start - b.Start) })
	var deviations []float64
	for i, kernel := range kernels {
		seconds, err := strconv.ParseFloat(measured[i], 64)
		if err != nil {
			return err
		}
		deviations = append(deviations, math.Abs(kernel.Duration().Seconds()/seconds-1))
	}
	if deviation := median(deviations); deviation > 0.02 {
		return fmt.Errorf("the kernels' durations are off by %.1f%%", 100*deviation)
	}
	return nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// overhead is the median ratio of traced to untraced time. The program's own figure counts if it
// prints nothing else, and otherwise the time from its start to its exit.
func overhead(t *testing.T, pairs int, command func() *testkit.Cmd, tracing []string) float64 {
	t.Helper()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	seconds := func(c *testkit.Cmd) float64 {
		c.Timeout = 10 * time.Minute
		start := time.Now()
		if own, err := strconv.ParseFloat(strings.TrimSpace(c.MustRun().Stdout), 64); err == nil {
			return own
		}
		return time.Since(start).Seconds()
	}
	var ratios []float64
	for range pairs {
		ratios = append(ratios, seconds(command().Env(tracing...).To(collector))/seconds(command()))
	}
	if totals := collector.Totals(); totals["kernel"].Count == 0 || totals["kernel"].Count != totals["submit"].Count {
		t.Errorf("%d kernels arrived for %d submits", totals["kernel"].Count, totals["submit"].Count)
	}
	return median(ratios)
}

func TestOnGPU(t *testing.T) {
	if os.Getenv("OMPTEL_TEST_GPU") != "true" {
		t.Skip("needs an NVIDIA or AMD GPU; `make gpu-check` runs it")
	}
	tracing := []string{"OMP_TOOL_LIBRARIES=" + testkit.Library(t)}
	command := func(t *testing.T, program string, arguments ...string) *testkit.Cmd {
		c := testkit.Command(t, filepath.Join(testkit.Prefix(t), "gpu-check", program), arguments...)
		for _, setting := range os.Environ() {
			if vendor, _, _ := strings.Cut(setting, "_"); slices.Contains([]string{"CUDA", "ROCR", "ROCM", "HSA"}, vendor) {
				c.Env(setting)
			}
		}
		c.Env("HSA_XNACK=0") // else an APU shares the host's memory, and copies nothing
		// There is a libomp.so beside the programs, without which no target callback would fire.
		c.Env("LD_LIBRARY_PATH=" + filepath.Dir(c.Exec.Path) + ":" + os.Getenv("LD_LIBRARY_PATH"))
		return c
	}
	for _, check := range gpuChecks() {
		t.Run(check.workload, func(t *testing.T) {
			r := trace(t, command(t, "workloads", check.workload).Env(tracing...))
			r.checkNotices(t)
			testkit.Must(t, check.verify(r))
		})
	}
	t.Run("overhead", func(t *testing.T) {
		tiny := overhead(t, 7, func() *testkit.Cmd { return command(t, "workloads", "tiny", "20000") }, tracing)
		t.Logf("tiny regions: %.3f times the untraced run (the target is at most 1.10)", tiny)
		jacobi := overhead(t, 3, func() *testkit.Cmd { return command(t, "jacobi", "8192", "20000") }, tracing)
		t.Logf("Jacobi: %.3f times the untraced run (the target is at most 1.01)", jacobi)
	})
}

func TestTheGPUChecksCanPassAndFail(t *testing.T) {
	t.Parallel()
	r := newRig(t, "13", "13")
	for _, check := range gpuChecks() {
		t.Run(check.workload, func(t *testing.T) {
			testkit.Must(t, check.verify(r.trace(t, r.workloads, check.workload)))
			if check.verify(r.trace(t, r.workloads, check.workload, "DOUBLE_FAULT="+check.fault)) == nil {
				t.Errorf("the check passes with the fault %q", check.fault)
			}
		})
	}
	t.Run("overhead", func(t *testing.T) {
		command := func() *testkit.Cmd { return testkit.Command(t, r.workloads, "tiny", "200") }
		if ratio := overhead(t, 1, command, r.tracing(t)); !(ratio > 0) || math.IsInf(ratio, 0) {
			t.Errorf("the ratio is %v", ratio)
		}
	})
}
