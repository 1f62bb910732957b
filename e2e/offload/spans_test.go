// Package offload_test traces real offload programs and judges the spans that arrive.
package offload_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/testkit"
)

type attributes = map[string]any

func require(t *testing.T, span testkit.Span, want attributes) {
	t.Helper()
	for key, value := range want {
		if fmt.Sprint(span.Attributes[key]) != fmt.Sprint(value) {
			t.Errorf("%s: %s is %v, not %v", span.Name, key, span.Attributes[key], value)
		}
	}
}

func example(t *testing.T, path string) string {
	return testkit.Compile(t, filepath.Join(testkit.Root(t), "examples", path))
}

func TestJacobiArrivesWholeOverEachProtocol(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{testkit.GRPC, testkit.HTTPProtobuf, testkit.HTTPJSON} {
		t.Run(protocol, func(t *testing.T) {
			collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
			before := time.Now().Add(-time.Second).UnixNano()
			result := testkit.Command(t, example(t, "jacobi/jacobi.c"), "64", "40").Traced().Env(collector.Env(protocol)...).MustRun()
			all := collector.Spans()
			testkit.CheckRules(t, all, testkit.Rules{})

			process := all.Role("process").Only(t)
			require(t, process, attributes{"process.exit.code": 0})
			if process.Name != "jacobi" || process.Parent != "" || process.Failed || len(all.Traces()) != 1 || result.Stderr != "" ||
				process.Resource.Int("process.pid") != int64(result.PID) || process.Start < before || process.End > time.Now().Add(time.Second).UnixNano() {
				t.Errorf("%+v\n%v", process, result)
			}
			regions := all.Operation("target")
			if len(regions) != 42 {
				t.Errorf("%d regions", len(regions))
			}
			for _, region := range regions {
				submit := all.Children(region).Operation("submit").Only(t)
				if region.Parent != process.ID || !strings.HasPrefix(region.Name, "target jacobi.c:") ||
					submit.Start < region.Start || submit.End > region.End || region.Start < process.Start || region.End > process.End {
					t.Fatalf("%+v\n%+v", region, submit)
				}
				require(t, submit, attributes{"omp.device.num": 0, "thread.id": result.PID, "omp.target.id": region.Attributes["omp.target.id"]})
			}
			grid := all.Named("copy from device u[0:cells]").Only(t)
			require(t, grid, attributes{"omp.bytes": 64 * 64 * 8, "omp.src.device.num": 0, "omp.dest.device.num": -1})
		})
	}
}

func TestThreadsDevicesAndNowait(t *testing.T) {
	t.Parallel()
	all, _ := testkit.Trace(t, example(t, "devices/devices.cpp"))
	for device := range 4 {
		on := all.With("omp.device.num", device)
		regions, enter := on.Operation("target"), on.Operation("target_enter_data").Only(t)
		if len(regions) != 5 || enter.Attributes.Has("omp.nowait") || enter.Attributes.Text("omp.device.type") == "" {
			t.Errorf("device %d: %v", device, on)
		}
		for _, region := range regions {
			require(t, region, attributes{"omp.nowait": true})
			all.Children(region).Operation("submit").Only(t)
		}
	}
}

func TestABuffersOperationsAreJoined(t *testing.T) {
	t.Parallel()
	all, result := testkit.Trace(t, testkit.Compile(t, "testdata/buffers.c"))
	var host, routine uint64
	if _, err := fmt.Sscanf(result.Stdout, "0x%x 0x%x", &host, &routine); err != nil {
		t.Fatal(err)
	}
	for device, want := range map[int]struct{ bytes, spans int }{1: {800, 4}, 2: {64, 3}} {
		alloc := all.Operation("alloc").With("omp.dest.device.num", device).Only(t)
		life := all.With("omp.allocation.id", alloc.Attributes["omp.allocation.id"])
		if len(life) != want.spans {
			t.Fatalf("device %d: %v", device, life)
		}
		for _, span := range life[1:] {
			if len(span.Links) != 1 || span.Links[0].ID != alloc.ID {
				t.Errorf("%s links to %v", span.Name, span.Links)
			}
		}
		require(t, alloc, attributes{"omp.src.device.num": -1, "omp.bytes": want.bytes})
		require(t, life.Operation("delete").Only(t), attributes{"omp.bytes": want.bytes, "omp.src.address": alloc.Attributes["omp.dest.address"]})
	}
	require(t, all.Named("copy to device u[10:20]").Only(t), attributes{"omp.bytes": 160, "omp.src.address": fmt.Sprintf("%#x", host+80)})

	process := all.Role("process").Only(t)
	require(t, all.Children(process).Operation("alloc")[0], attributes{"omp.dest.address": fmt.Sprintf("%#x", routine)})
	require(t, process, attributes{"omptel.peak_device_bytes": 4096, "omptel.peak_device_bytes.1": 800})
	require(t, all.Role("leak").Only(t), attributes{"omptel.leak.bytes": 4096, "omp.device.num": 3})
	if regions := all.Operation("target"); len(regions) != 0 || result.Stderr != "" {
		t.Errorf("if(0) is neither a region nor a loss: %v\n%v", regions, result)
	}
}

func TestALongRunGoesOnInLinkedTraces(t *testing.T) {
	t.Parallel()
	const trace, parent = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	testkit.Command(t, testkit.Compile(t, "testdata/regions.c"), "5000").Traced().To(collector).
		Env("TRACEPARENT=00-"+trace+"-"+parent+"-01", "OMPTEL_SPAN_RATE=unlimited").MustRun()
	all := collector.Spans()
	testkit.CheckRules(t, all, testkit.Rules{OutsideParents: []string{parent}})

	process, roots := all.Role("process").Only(t), all.Role("continuation")
	if process.Trace != trace || process.Parent != parent || len(roots) != 3 || len(all.Operation("submit")) != 5000 {
		t.Errorf("%+v, with %d overflow traces and %d submits", process, len(roots), len(all.Operation("submit")))
	}
	for _, root := range roots {
		if root.Parent != "" || len(root.Links) != 1 || root.Links[0].ID != process.ID {
			t.Errorf("%+v", root)
		}
	}
}

func hostOnly(t *testing.T) string {
	t.Helper()
	flags := slices.DeleteFunc(testkit.OffloadFlags(t), func(flag string) bool { return strings.HasPrefix(flag, "-fopenmp-targets") })
	return testkit.Build{Compiler: "clang-" + testkit.LLVM(), Source: "testdata/host_only.c", Flags: flags}.Compile(t)
}

func TestARunWithoutTargetCallbacksSaysWhy(t *testing.T) {
	t.Parallel()
	regions := testkit.Compile(t, "testdata/regions.c")
	for cause, test := range map[string]struct{ command, env []string }{
		"libomp.so":               {[]string{regions, "1"}, []string{"LD_LIBRARY_PATH"}},
		"ran no target construct": {[]string{regions, "0"}, nil},
		"built without offload":   {[]string{hostOnly(t)}, nil},
	} {
		collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
		result := testkit.Command(t, test.command[0], test.command[1:]...).Traced().To(collector).Env(test.env...).MustRun()
		fired := len(collector.Spans().Operation("target")) > 0 // where the system's libomp.so is this one
		if notices := result.Notices(); !fired && (len(notices) != 1 || !strings.Contains(notices[0], cause)) {
			t.Errorf("%s: %v", cause, result)
		}
	}
}

func TestARunThatDiesWithoutTargetCallbacksSaysSo(t *testing.T) {
	t.Parallel()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	process := testkit.Command(t, hostOnly(t), "die").Traced().To(collector).Start()
	process.Wait()
	testkit.Eventually(t, "the line", func() bool { return strings.Contains(process.Stderr(), "died before its first target construct") })
}
