package cupti_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/shim/shimtest"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

// A library built with either set of headers reads the other's records at these very offsets.
func TestBothCUDAsKeepWhatIsReadAtOneOffset(t *testing.T) {
	t.Parallel()
	offsets := map[string]map[string]int{
		"cupti_kernel": {
			"registersPerThread": 6, "start": 16, "end": 24, "deviceId": 40, "streamId": 48, "gridX": 52, "gridY": 56,
			"gridZ": 60, "blockX": 64, "blockY": 68, "blockZ": 72, "staticSharedMemory": 76, "dynamicSharedMemory": 80,
			"correlationId": 92, "name": 104,
		},
		"cupti_copy": {
			"copyKind": 4, "srcKind": 5, "dstKind": 6, "bytes": 8, "start": 16, "end": 24, "deviceId": 32, "streamId": 40,
			"correlationId": 44,
		},
		"cupti_peer_copy":                   {"bytes": 8, "start": 16, "end": 24, "deviceId": 32, "streamId": 40, "correlationId": 60},
		"cupti_memset":                      {"bytes": 8, "start": 16, "end": 24, "deviceId": 32, "streamId": 40, "correlationId": 44},
		"CUpti_ActivityExternalCorrelation": {"externalKind": 4, "externalId": 8, "correlationId": 16},
	}
	constants := map[string]any{}
	for record, members := range offsets {
		for member, offset := range members {
			constants[fmt.Sprintf("offsetof(%s, %s)", record, member)] = offset
		}
	}
	for _, cuda := range []string{"12", "13"} {
		shimtest.Mirror{Constants: constants}.Check(t, filepath.Join(testkit.Root(t), "shim/cupti/versions.h"), "-isystem", headers(t, cuda))
	}
}

func checkAttributes(t *testing.T, s testkit.Span, want testkit.Attributes) {
	t.Helper()
	for key, value := range want {
		if number, ok := value.(int); ok {
			value = int64(number)
		}
		if s.Attributes[key] != value {
			t.Errorf("%s has %s = %v, not %v", s.Name, key, s.Attributes[key], value)
		}
	}
}

func TestEitherBuildReadsEitherCUDA(t *testing.T) {
	t.Parallel()
	for _, versions := range [][2]string{{"12", "12"}, {"12", "13"}, {"13", "12"}, {"13", "13"}} {
		t.Run("built with "+versions[0]+", run with "+versions[1], func(t *testing.T) {
			r := newRig(t, versions[0], versions[1])
			run := r.trace(t, r.workloads, "copies")
			run.checkNotices(t)
			run.checkSums(t)
			testkit.Must(t, eachSubmitHasOneKernel(run, 3))
			testkit.Must(t, copiedBytesAgree(run))
			checkKernels(t, run.spans)
			checkCopies(t, run.spans)

			peer := r.trace(t, r.scenarios, "peer").spans
			checkAttributes(t, peer.Children(peer.Operation("transfer_from_device").Only(t)).Only(t), testkit.Attributes{
				spans.KeyCopyDirection: "between_devices", spans.KeyBytes: 256, spans.KeyCopyPinned: nil,
			})
		})
	}
}

func checkKernels(t *testing.T, all testkit.Spans) {
	t.Helper()
	for _, submit := range all.Operation("submit") {
		kernel := all.Children(submit).Only(t)
		checkAttributes(t, kernel, testkit.Attributes{
			spans.KeyKernelName: "__omp_offloading_fe00_984030_a_function_with_a_rather_long_name_l12",
			spans.KeyKernelGrid: 3200, spans.KeyKernelBlock: 128, spans.KeyDeviceStream: 13, spans.KeyKernelRegisters: 16,
			spans.KeyKernelSharedMemory: 1024, spans.KeyDeviceNum: 0, spans.KeyDeviceType: "sm_90",
		})
		if !submit.Attributes.Has(spans.KeyKernelName) {
			t.Error("a submit has no kernel name")
		}
		// The double's kernel runs inside its submit.
		if kernel.Start < submit.Start-clockSlack || kernel.End > submit.End+clockSlack {
			t.Errorf("a kernel lasts from %d to %d, and its submit from %d to %d", kernel.Start, kernel.End, submit.Start, submit.End)
		}
	}
}

func checkCopies(t *testing.T, all testkit.Spans) {
	t.Helper()
	copies := all.Operation("device_copy")
	checkAttributes(t, copies.With(spans.KeyBytes, 4096).Only(t), testkit.Attributes{spans.KeyCopyPinned: true})
	for _, transfer := range all.Operation("transfer_from_device") {
		copied := all.Children(transfer).Only(t)
		checkAttributes(t, copied, testkit.Attributes{
			spans.KeyCopyPinned: false, spans.KeyDeviceStream: 13, spans.KeyVariable: transfer.Attributes[spans.KeyVariable],
		})
		rate := float64(copied.Attributes.Int(spans.KeyBytes)) / copied.Duration().Seconds()
		if got := float64(copied.Attributes.Int(spans.KeyCopyBandwidth)); got < 0.999*rate || got > 1.001*rate {
			t.Errorf("a copy of %.0f bytes a second says %.0f", rate, got)
		}
	}
	runtimesOwn := copies.With(spans.KeyBytes, 48)
	if len(runtimesOwn) == 0 || len(all.Children(all.Role(spans.RoleProcess).Only(t)).With(spans.KeyBytes, 48)) != len(runtimesOwn) {
		t.Errorf("the runtime's own copies are not under the process: %v", runtimesOwn)
	}
}

func TestAMemsetIsTheDevicesWork(t *testing.T) {
	t.Parallel()
	r := newRig(t, "13", "13")
	run := r.trace(t, r.scenarios, "clears-memory")
	run.checkNotices(t)
	checkAttributes(t, run.spans.Operation("device_memset").Only(t), testkit.Attributes{
		spans.KeyBytes: 5000, spans.KeyDeviceNum: 0, spans.KeyDeviceStream: 13,
	})
}

func TestRecordsThatAreNotInOrder(t *testing.T) {
	t.Parallel()
	for _, cuda := range []string{"12", "13"} {
		r := newRig(t, cuda, cuda)
		for _, fault := range []string{"late", "reordered"} {
			t.Run(fault+" on "+cuda, func(t *testing.T) {
				run := r.trace(t, r.workloads, "threads", "DOUBLE_FAULT="+fault)
				run.checkNotices(t)
				run.checkSums(t)
				testkit.Must(t, threadsHaveKernels(run))
			})
		}
		t.Run("uncorrelated on "+cuda, func(t *testing.T) {
			run := r.trace(t, r.workloads, "copies", "DOUBLE_FAULT=uncorrelated")
			run.checkSums(t)
			if orphans := run.spans.Children(run.spans.Role(spans.RoleProcess).Only(t)).Operation("kernel"); len(orphans) != 3 {
				t.Errorf("want 3 kernels under the process, got %v", orphans)
			}
		})
		for fault, want := range map[string][2]int64{"missing": {50, 0}, "dropped": {50, 50}, "no times": {100, 100}} {
			t.Run(fault+" on "+cuda, func(t *testing.T) {
				run := r.trace(t, r.workloads, "threads", "DOUBLE_FAULT="+fault)
				run.checkSums(t)
				got := [2]int64{run.lost(t, "device_spans"), run.lost(t, "device_records")}
				if submits := len(run.spans.Operation("submit")); got != want || submits != 100 {
					t.Errorf("%d submits arrived, and %d spans and records were lost; want 100 and %d", submits, got, want)
				}
				if !strings.Contains(run.Stderr, fmt.Sprint(want[0], " launches and transfers lack")) {
					t.Errorf("the loss is not on stderr: %s", run.Stderr)
				}
			})
		}
	}
}

func TestDeviceTimeAddsUpExactly(t *testing.T) {
	t.Parallel()
	r := newRig(t, "13", "13")
	for name, command := range map[string][2]string{"folded": {r.workloads, "tiny 6000"}, "in a surplus": {r.scenarios, "surplus"}} {
		t.Run(name, func(t *testing.T) {
			run := r.trace(t, command[0], command[1], "DOUBLE_FAULT=reordered")
			run.checkSums(t)
			if lost := run.lost(t, "device_spans"); lost != 0 {
				t.Errorf("%d operations lack their device span", lost)
			}
			if len(run.spans.Operation("device_copy").Filter(func(s testkit.Span) bool { return s.Attributes.Has(spans.KeyFoldedCount) })) == 0 {
				t.Error("no device copy was folded")
			}
			for _, kernel := range run.spans.Operation("kernel") {
				if parent, _ := run.spans.Find(kernel.Trace, kernel.Parent); parent.Operation() != "submit" {
					t.Fatalf("a kernel is under %q", parent.Name)
				}
			}
		})
	}
}

func TestRecordsOnTheWallClockAreConverted(t *testing.T) {
	t.Parallel()
	r := newRig(t, "13", "13")
	run := r.trace(t, r.workloads, "copies", "DOUBLE_FAULT=realtime")
	run.checkNotices(t)
	run.checkSums(t)
	testkit.Must(t, eachSubmitHasOneKernel(run, 3))
	checkKernels(t, run.spans)

	run = r.trace(t, r.workloads, "copies", "DOUBLE_FAULT=realtime", "DOUBLE_CLOCK_ERROR_S=3600")
	if kernels, lost := len(run.spans.Operation("kernel")), run.lost(t, "device_records"); kernels != 0 || lost < 3 {
		t.Errorf("on an unknown clock, %d kernels arrived and %d records were lost", kernels, lost)
	}
}

func TestRunningOutOfBuffersIsSurvivedAndCounted(t *testing.T) {
	t.Parallel()
	r := newRig(t, "12", "12")
	for cuda, version := range map[string]string{"12.8": "26", "12.9": "27"} {
		t.Run(cuda, func(t *testing.T) {
			run := r.trace(t, r.workloads, "tiny 300", "DOUBLE_FAULT=hoards", "DOUBLE_CUPTI_VERSION="+version)
			run.checkSums(t)
			// Each region has a kernel and two copies.
			kernels, lost := run.spans.Totals()["kernel"].Count, run.lost(t, "device_spans")
			if missing := 3 * (300 - kernels); kernels == 0 || kernels == 300 || lost < missing-3 || lost > missing+3 {
				t.Errorf("%d kernels arrived, and %d spans were lost", kernels, lost)
			}
		})
	}
}
