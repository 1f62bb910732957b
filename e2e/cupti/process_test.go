package cupti_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

// start runs a scenario that lasts until it is killed or the returned input is closed.
func (r rig) start(t *testing.T, scenario string, env ...string) (*testkit.Process, *testkit.Receiver, io.Closer) {
	t.Helper()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	command := testkit.Command(t, r.scenarios, scenario).Env(r.tracing(t)...).Env(env...).To(collector)
	command.Env("OTEL_BSP_SCHEDULE_DELAY=50")
	input, err := command.Exec.StdinPipe()
	testkit.Must(t, err)
	return command.Start(), collector, input
}

func hasOperation(name string) func(testkit.Spans) bool {
	return func(all testkit.Spans) bool { return len(all.Operation(name)) > 0 }
}

func TestALongNowaitKernelFindsItsSubmit(t *testing.T) {
	t.Parallel()
	r := newRig(t, "13", "13")
	process, collector, input := r.start(t, "outlived", "DOUBLE_KERNEL_MS=3000")
	collector.WaitFor(t, "the kernel", hasOperation("kernel"))
	testkit.Must(t, input.Close())
	ended := run{process.Wait(), collector.Spans()}
	testkit.CheckRules(t, ended.spans, testkit.Rules{})
	ended.checkNotices(t)
	ended.checkSums(t)
	testkit.Must(t, eachSubmitHasOneKernel(ended, 1))
	if kernel, region := ended.spans.Operation("kernel").Only(t), ended.spans.Operation("target").Only(t); kernel.End <= region.End {
		t.Error("the kernel did not outlive its region")
	}
}

// No program fills a whole buffer of CUPTI's, and the last two are never without a running kernel.
func TestACrashLosesOnlyTheLastRecords(t *testing.T) {
	t.Parallel()
	const kernelsInABuffer = 200
	r := newRig(t, "13", "13")
	for scenario, test := range map[string]struct {
		mostLost int
		env      []string
	}{"idle": {0, nil}, "busy": {9, nil}, "overlapping": {19, []string{"DOUBLE_KERNEL_MS=150"}}} {
		t.Run(scenario, func(t *testing.T) {
			process, collector, _ := r.start(t, scenario, test.env...)
			collector.WaitFor(t, "a kernel", hasOperation("kernel"))
			process.Signal(syscall.SIGKILL)
			all := collector.WaitFor(t, "the process span", func(all testkit.Spans) bool { return len(all.Role("process")) > 0 })
			kernels, submits := len(all.Operation("kernel")), len(all.Operation("submit"))
			if submits-kernels > test.mostLost || kernels > kernelsInABuffer/2 {
				t.Errorf("%d kernels arrived for %d submits", kernels, submits)
			}
		})
	}
}

func TestTheProgramComesToNoHarm(t *testing.T) {
	t.Parallel()
	r := newRig(t, "13", "13")
	for scenario, kernels := range map[string]int{"forks": 2, "blocks-signal": 2, "exits-in-parallel": 1} {
		t.Run(scenario, func(t *testing.T) {
			run := r.trace(t, r.scenarios, scenario)
			run.checkNotices(t)
			// A forked child is a process of its own, with the host's times only.
			run.spans = run.spans.Filter(func(s testkit.Span) bool { return s.Resource.Int("process.pid") == int64(run.PID) })
			testkit.Must(t, eachSubmitHasOneKernel(run, kernels))
		})
	}
	t.Run("a kernel runs at the exit", func(t *testing.T) {
		run := r.trace(t, r.workloads, "tiny 1", "DOUBLE_KERNEL_MS=600000")
		if lost := run.lost(t, "device_records"); lost != 1 {
			t.Errorf("%d records were lost, not 1", lost)
		}
		testkit.Must(t, copiedBytesAgree(run))
	})
	t.Run("a flush hangs", func(t *testing.T) {
		run := r.trace(t, r.workloads, "copies", "DOUBLE_FAULT=hangs")
		run.checkNotices(t, "CUPTI does not hand over its records", "lack the device's own span")
		if submits := len(run.spans.Operation("submit")); submits != 3 {
			t.Errorf("%d submits arrived, not 3", submits)
		}
	})
}

func TestAProgramThatStartsItsOwnProfilerGetsCUPTI(t *testing.T) {
	t.Parallel()
	r := newRig(t, "13", "13")
	profiler := testkit.Build{Compiler: "cc", Source: "testdata/profiler.c", Flags: []string{
		"-shared", "-fPIC", "-Wl,-z,now", "-isystem", headers(t, "13"), r.cupti,
	}}.Compile(t)
	for name, settings := range map[string][]string{
		"opened later":          {"SUBSCRIBE=1"},
		"loaded from the start": {"SUBSCRIBE=1", "LD_PRELOAD=" + profiler},
		"without subscribing":   nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := r.trace(t, r.scenarios, "profiles-itself", append(settings, "PROFILER="+profiler)...)
			if want := "3 kernels, 3 on the wall clock, 0 other records, 0 foreign buffers\n"; run.Stdout != want {
				t.Errorf("the program's profiler got %q", run.Stdout)
			}
			run.checkNotices(t, "the trace has the host's times only from", "3 launches and transfers lack")
			if totals := run.spans.Totals(); totals["submit"].Count != 5 || totals["kernel"].Count != 2 {
				t.Errorf("want 5 launches, and the 2 kernels from before the profiler, got %v", totals)
			}
		})
	}
}

func TestNothingIsLoadedOrSaidUnlessAGPUIsToBeTimed(t *testing.T) {
	t.Parallel()
	r := newRig(t, "13", "13")
	for name, setting := range map[string]string{
		"no driver": "OMP_TOOL_LIBRARIES=" + filepath.Join(r.lib, "libomptel.so"),
		"no device": "DOUBLE_DEVICES=0",
		"off":       "OMPTEL_DEVICE_TIME=off",
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := os.Stat("/dev/nvidiactl"); err == nil && name == "no driver" {
				t.Skip("this machine has a driver")
			}
			run := r.trace(t, r.scenarios, "lists-libraries", setting)
			run.checkNotices(t)
			if strings.Contains(run.Stdout, "cupti") || !strings.Contains(run.Stdout, "libomptel.so") {
				t.Errorf("these are loaded:\n%s", run.Stdout)
			}
		})
	}
}

func (r rig) diagnose(t *testing.T, env ...string) shim.DeviceTimeFinding {
	t.Helper()
	t.Setenv("LD_LIBRARY_PATH", r.libraryPath(t))
	t.Setenv("CUDA_HOME", "")
	t.Setenv("CUDA_PATH", "")
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	return shim.DiagnoseDeviceTime(t.Context(), r.lib, true)
}

func needNoOtherCUPTI(t *testing.T) {
	t.Helper()
	known, _ := exec.Command("/sbin/ldconfig", "-p").Output() // without it, no library is known
	if _, err := os.Stat("/usr/local/cuda"); err == nil || strings.Contains(string(known), "libcupti") {
		t.Skip("this machine has a real CUPTI, which would be found")
	}
}

func TestTroubleIsOneLineAndLeavesTheHostSpans(t *testing.T) {
	needNoOtherCUPTI(t)
	whole := newRig(t, "13", "13")
	noCUPTI, notBuilt := whole, whole
	noCUPTI.cupti, notBuilt.lib = "", install(t)
	real12, real13 := whole, whole
	real12.cupti = filepath.Join(headers(t, "12"), "../lib/libcupti.so.12")
	real13.cupti = filepath.Join(headers(t, "13"), "../lib/libcupti.so.13")
	for _, test := range []struct {
		rig
		setting, want string
	}{
		{noCUPTI, "CUDA_HOME=/nowhere", "libcupti was not found"},
		{notBuilt, "CUDA_HOME=/nowhere", "built without CUPTI's headers"},
		{whole, "DOUBLE_FAULT=taken", "belongs to another profiler"},
		{whole, "DOUBLE_FAULT=refuses", "refuses to record (CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)"},
		{whole, "DOUBLE_DRIVER_VERSION=12060", "the NVIDIA driver only supports CUDA 12.6"},
		// NVIDIA's own libraries have every function that is used, and cannot work with the double's driver.
		{real12, "DOUBLE_DRIVER_VERSION=12090", "refuses to record (CUPTI_ERROR_NOT_INITIALIZED)"},
		{real13, "DOUBLE_DRIVER_VERSION=12090", "the NVIDIA driver only supports CUDA 12.9"},
		{whole, "DOUBLE_CUPTI_VERSION=17", "has CUPTI version 17,"},
		{whole, "DOUBLE_CUPTI_VERSION=130300", "has CUPTI version 130300,"},
		{whole, "DOUBLE_CUPTI_VERSION=140000", "has CUPTI version 140000,"},
	} {
		t.Run(test.want, func(t *testing.T) {
			run := test.trace(t, test.workloads, "copies", test.setting)
			run.checkNotices(t, test.want)
			if totals := run.spans.Totals(); totals["submit"].Count != 3 || totals["kernel"].Count+totals["device_copy"].Count != 0 {
				t.Errorf("want the host's spans and no others, got %v", totals)
			}
			if test.rig == notBuilt {
				return // doctor then looks for the real driver's device
			}
			if finding := test.diagnose(t, test.setting); !finding.Trouble || finding.Fix == "" || !strings.Contains(finding.Text, test.want) {
				t.Errorf("doctor finds %+v", finding)
			}
		})
	}
}

func TestTheCUPTIThatSuitsTheDriverIsFoundInTheToolkit(t *testing.T) {
	r, older := newRig(t, "13", "13"), newRig(t, "13", "12").cupti
	toolkit := t.TempDir()
	folder := filepath.Join(toolkit, "extras/CUPTI/lib64")
	testkit.Must(t, os.MkdirAll(folder, 0o755))
	testkit.Must(t, os.Symlink(older, filepath.Join(folder, "libcupti.so")))
	needNoOtherCUPTI(t)
	settings := []string{"CUDA_HOME=" + toolkit, "DOUBLE_DRIVER_VERSION=12090"}
	run := r.trace(t, r.workloads, "copies", settings...)
	run.checkNotices(t)
	testkit.Must(t, eachSubmitHasOneKernel(run, 3))
	if finding := r.diagnose(t, settings...); !finding.Works || !strings.Contains(finding.Text, folder) {
		t.Errorf("doctor finds %+v", finding)
	}
}

func TestDoctorExplainsWhyNoDeviceTimeIsDue(t *testing.T) {
	r := newRig(t, "13", "13")
	for want, finding := range map[string]shim.DeviceTimeFinding{
		"finds no GPU":              r.diagnose(t, "DOUBLE_DEVICES=0"),
		"OMPTEL_DEVICE_TIME is off": shim.DiagnoseDeviceTime(t.Context(), r.lib, false),
	} {
		if finding.Works || finding.Trouble || !strings.Contains(finding.Text, want) {
			t.Errorf("want %q, got %+v", want, finding)
		}
	}
}

func TestOfTwoSourcesOneIsUsed(t *testing.T) {
	r := newRig(t, "13", "13")
	sources := filepath.Join(testkit.Root(t), "e2e/devicetrace/testdata/double")
	tracing := testkit.Build{Compiler: "clang-19", Source: sources + "/callbacks.c", Output: "libomptarget-double.so", Flags: []string{
		sources + "/buffers.c", "-shared", "-fPIC", "-pthread", "-Wl,-z,nodelete",
	}}.Compile(t)
	for fault, want := range map[string]struct {
		teams  int
		doctor string
	}{"none": {3200, "since CUPTI also sees"}, "taken": {104, "come from OMPT's device tracing"}} {
		t.Run(fault, func(t *testing.T) {
			run := r.trace(t, r.workloads, "copies", "OMP_TOOL_LIBRARIES="+tracing, "AMD_TOOL="+r.driver, "DOUBLE_FAULT="+fault)
			run.checkNotices(t)
			testkit.Must(t, errors.Join(eachSubmitHasOneKernel(run, 3), copiedBytesAgree(run)))
			if kernels := run.spans.Operation("kernel"); len(kernels.With(spans.KeyKernelGrid, want.teams)) != len(kernels) {
				t.Errorf("got %v", kernels)
			}
			t.Setenv("LD_LIBRARY_PATH", r.libraryPath(t))
			t.Setenv("DOUBLE_FAULT", fault)
			if finding := shim.DiagnoseDeviceTime(t.Context(), r.lib, true, tracing); !strings.Contains(finding.Text, want.doctor) {
				t.Errorf("doctor finds %+v", finding)
			}
		})
	}
}
