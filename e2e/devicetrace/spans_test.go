package devicetrace_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

func TestEachLaunchAndCopyGetsOneDeviceSpan(t *testing.T) {
	t.Parallel()
	r := trace(t, "nowait 24")
	r.checkNotices(t)
	r.checkWhole(t)
	for device := range 4 {
		if regions := r.spans.Operation("target").With(spans.KeyNowait, true).With(spans.KeyDeviceNum, device); len(regions) != 24 {
			t.Errorf("device %d has %d nowait regions", device, len(regions))
		}
	}
	if whole := len(r.spans.Filter(isDeviceSpan)); whole != 3*96+1 {
		t.Errorf("%d device spans arrived", whole)
	}
	for _, kernel := range r.spans.Operation("kernel") {
		has := kernel.Attributes
		if !strings.Contains(has.Text(spans.KeyKernelName), "queue_from_threads") || has.Int(spans.KeyKernelGrid) != 104 ||
			has.Text(spans.KeyDeviceType) != "gfx90a" || has.Has(spans.KeyDeviceStream) || has.Has(spans.KeyKernelSharedMemory) {
			t.Fatalf("a kernel has %v", has)
		}
	}
}

func TestFoldedDeviceSpansAddUp(t *testing.T) {
	t.Parallel()
	r := trace(t, "nowait 1000")
	r.checkWhole(t)
	for _, operation := range []string{"kernel", "device_copy"} {
		if len(r.spans.Operation(operation).Filter(isFolded)) == 0 {
			t.Errorf("no %s was folded", operation)
		}
	}
}

func TestTheReportIsInDeviceTimeUnlessThatIsOff(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{"auto": "device", "off": "host"} {
		result := command(t, "testdata/program.c", "nowait 8", "OMPTEL_FILE=trace.jsonl", "OMPTEL_DEVICE_TIME="+setting).Run()
		report := testkit.Command(t, testkit.Omptel(t), "report", "--format", "json", filepath.Join(result.Dir, "trace.jsonl")).MustRun()
		if got := regexp.MustCompile(`"time_source": *"(\w+)"`).FindStringSubmatch(report.Stdout); got == nil || got[1] != want {
			t.Errorf("with %s, got %q; %v", setting, got, result)
		}
	}
}

func TestHabitsThatCostNothing(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{
		"spec", "refuses EMI", "legacy callbacks", "regions", "thread 0", "device 0", "reversed", "twice", "hoards", "no flush at exit", "after finalize",
	} {
		t.Run(fault, func(t *testing.T) {
			r := trace(t, "nowait 24", "AMD_FAULT="+fault)
			r.checkNotices(t)
			r.checkWhole(t)
		})
	}
}

func TestAWrongRecordCostsOnlyItsOwnSpan(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"wrong ids", "a kernel's id", "repeated times", "backwards", "no times", "profiler"} {
		t.Run(fault, func(t *testing.T) {
			r := trace(t, "plain 30", "AMD_FAULT="+fault)
			var spoiled int64
			for _, done := range r.ledger {
				if done.spoiled {
					spoiled++
				}
			}
			if issued, timed := r.tally(t); spoiled == 0 || issued-timed != spoiled {
				t.Errorf("%d records were spoiled, and %d spans are missing", spoiled, issued-timed)
			}
		})
	}
}

func TestRecordsThatNeverComeAreCounted(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"never", "finalized early", "after device_finalize"} {
		t.Run(fault, func(t *testing.T) {
			r := trace(t, "plain 61", "AMD_FAULT="+fault, "AMD_RECORDS=7")
			r.checkNotices(t, "lack the device's own span")
			if issued, timed := r.tally(t); issued != 183 || timed == 0 || timed == issued {
				t.Errorf("%d of %d have a device span", timed, issued)
			}
		})
	}
}

func TestADeviceThatIsNotTracedKeepsTheHostsTimes(t *testing.T) {
	t.Parallel()
	for fault, notices := range map[string][]string{
		"no lookup": nil, "no initialize": nil, "clock is 0": nil,
		"no clock":    {"device 0 cannot be timed: the OpenMP runtime lacks ompt_get_device_time"},
		"refuses all": {"refuses ompt_set_trace_ompt"},
		"start fails": {"refuses ompt_start_trace"},
	} {
		t.Run(fault, func(t *testing.T) {
			r := trace(t, "plain 5", "AMD_FAULT="+fault)
			r.checkNotices(t, notices...)
			if len(r.spans.Operation("submit")) != 5 || len(r.spans.Filter(isDeviceSpan)) != 0 {
				t.Errorf("want the host's spans and no others, got %v", r.spans)
			}
		})
	}
	t.Run("beside one that is", func(t *testing.T) {
		r := trace(t, "nowait 8", "AMD_FAULT=a CPU too")
		r.checkNotices(t)
		r.checkParents(t)
		if totals := r.spans.Totals(); totals["submit"].Count != 32 || totals["kernel"].Count != 24 {
			t.Errorf("got %v", totals)
		}
	})
}

func TestNothingIsTimedOrMissedDuringAPause(t *testing.T) {
	t.Parallel()
	r := trace(t, "paused 10")
	r.checkWhole(t)
	if kernels := len(r.spans.Operation("kernel")); kernels != 5 {
		t.Errorf("%d kernels arrived", kernels)
	}
}

func TestDevicesAreLeftOnlyToAToolThatCanTraceThem(t *testing.T) {
	t.Parallel()
	beside := func(callback string) run {
		tool := testkit.Build{Compiler: "clang-19", Source: "testdata/tool.c", Flags: []string{"-DCALLBACK=" + callback, "-shared", "-fPIC"}}.Compile(t)
		return trace(t, "plain 9", "AMD_FAULT=owns the runtime", "OMP_TOOL_LIBRARIES="+tool)
	}
	for _, callback := range []string{"0", "ompt_callback_thread_begin", "ompt_callback_target_submit"} {
		r := beside(callback)
		r.checkNotices(t)
		r.checkWhole(t)
		if _, err := os.Stat(filepath.Join(r.Dir, "other tool")); err != nil {
			t.Errorf("the tool with the callback %s did not run", callback)
		}
	}
	for _, callback := range []string{"ompt_callback_device_initialize", "ompt_callback_target_submit_emi"} {
		beside(callback).checkNotices(t, "left to the other OMPT tool")
	}
}
