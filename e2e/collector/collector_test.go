// Package collector tests real offload programs against collectors and disks that give
// trouble, and omptel send.
package collector

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// regions prepares a program that sends every span, soon, and would wait long at exit. Between
// its rounds it waits for its input.
func regions(t *testing.T, rounds ...int) *testkit.Cmd {
	var args []string
	for _, count := range rounds {
		args = append(args, strconv.Itoa(count))
	}
	return testkit.Command(t, testkit.Compile(t, "testdata/regions.c"), args...).Traced().
		Env("OMPTEL_SPAN_RATE=unlimited", "OTEL_BSP_SCHEDULE_DELAY=20", "OMPTEL_EXIT_TIMEOUT=1h")
}

// pause starts the program and returns after its first round. Closing the input resumes it.
func pause(t *testing.T, command *testkit.Cmd) (*testkit.Process, io.Closer) {
	input, err := command.Exec.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	program := command.Start()
	program.WaitForOutput("waiting")
	return program, input
}

func eachProtocol(t *testing.T, test func(t *testing.T, r *testkit.Receiver, env []string)) {
	for _, protocol := range []string{testkit.GRPC, testkit.HTTPProtobuf} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
			test(t, r, r.Env(protocol))
		})
	}
}

func stopped(t *testing.T) *testkit.Receiver {
	r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	r.Stop()
	return r
}

func restart(t *testing.T, r *testkit.Receiver) {
	t.Helper()
	if err := r.Start(); err != nil {
		t.Fatal(err)
	}
}

func spoolFiles(dir string) []string {
	files, _ := filepath.Glob(filepath.Join(dir, "omptel-spool", "omptel-*"))
	return files
}

func requireWholeRun(t *testing.T, all testkit.Spans, want int64) {
	t.Helper()
	testkit.CheckRules(t, all, testkit.Rules{})
	if totals := all.Totals(); totals["target"].Count != want || totals["transfer_to_device"].Bytes != want*128 {
		t.Fatalf("want %d regions, got %v", want, totals)
	}
}

func requireSaid(t *testing.T, result testkit.Result, texts ...string) {
	t.Helper()
	expect.Contains(t, result.Stdout+result.Stderr, texts...)
}

// The exit timeout is an hour, so this test would not end if the program waited.
func TestPortThatRefusesCostsNoSpanAndNoWait(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, r *testkit.Receiver, env []string) {
		r.Stop()
		result := regions(t, 1000).Env(env...).MustRun()
		files := spoolFiles(result.Dir)
		spooled := testkit.ReadFiles(t, files...)
		requireWholeRun(t, spooled, 1000)
		requireSaid(t, result, fmt.Sprintf("%d spans were not sent", len(spooled)), "connection refused",
			"omptel send "+filepath.Dir(files[0])+" --endpoint http://127.0.0.1:")

		for path, want := range map[string]os.FileMode{files[0]: 0o600, filepath.Dir(files[0]): 0o700} {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
				t.Errorf("%s is not private: %v", path, err)
			}
		}
		text, _ := os.ReadFile(files[0])
		for line := range bytes.Lines(text) {
			if len(line) >= 1<<20 {
				t.Errorf("a line has %d bytes", len(line))
			}
		}
	})
}

// The first round makes more than fits in memory, and ends although no request ever does.
func TestCollectorThatHangsCostsNoSpan(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, r *testkit.Receiver, env []string) {
		r.SetHook(testkit.Hang)
		program, input := pause(t, regions(t, 6000, 1).Env(env...).Env("OTEL_EXPORTER_OTLP_TIMEOUT=0", "OMPTEL_EXIT_TIMEOUT=1s"))
		_ = input.Close()
		result := program.Wait()
		testkit.Eventually(t, "the line that names the spool", func() bool { return strings.Contains(program.Stderr(), "omptel send") })
		requireWholeRun(t, testkit.ReadFiles(t, spoolFiles(result.Dir)...), 6001)
	})
}

func TestCollectorThatThrottlesGetsEverything(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, r *testkit.Receiver, env []string) {
		var requests atomic.Int64
		r.SetHook(func(context.Context, testkit.Request) testkit.Reply {
			return map[int64]testkit.Reply{
				1: {Code: codes.ResourceExhausted, RetryAfter: time.Second},
				2: {Code: codes.Unavailable},
				4: {Code: codes.Unavailable, Keep: true},
			}[requests.Add(1)]
		})
		result := regions(t, 1000).Env(env...).MustRun()
		requireWholeRun(t, r.Spans().Unique(), 1000)
		if r.Count() == len(r.Spans().Unique()) || len(spoolFiles(result.Dir)) > 0 {
			t.Errorf("the batch whose reply was lost was not repeated, or a spool is left: %v", result)
		}
	})
}

func TestSpoolIsSentWhileTheProgramRuns(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, r *testkit.Receiver, env []string) {
		r.Stop()
		program, input := pause(t, regions(t, 500, 500).Env(env...))
		testkit.Eventually(t, "a notice", func() bool { return strings.Contains(program.Stderr(), "keeping spans in") })
		restart(t, r)
		testkit.Eventually(t, "the first round", func() bool { return r.Totals()["target"].Count == 500 })
		_ = input.Close()
		result := program.Wait()
		requireWholeRun(t, r.Spans(), 1000)
		if left, _ := os.ReadDir(result.Dir); len(left) > 0 || len(result.Notices()) != 1 {
			t.Errorf("%v is left; %v", left, result)
		}
	})
}

func TestCollectorThatRestartsInMidRequestCostsNoSpan(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, r *testkit.Receiver, env []string) {
		r.SetHook(afterRequests(2, testkit.Hang))
		program, input := pause(t, regions(t, 1500, 100).Env(env...))
		testkit.Eventually(t, "requests that hang", func() bool { return len(r.Requests()) > 4 })
		r.Stop()
		r.SetHook(nil)
		restart(t, r)
		_ = input.Close()
		program.Wait()
		requireWholeRun(t, r.Spans().Unique(), 1600)
	})
}

// afterRequests accepts so many requests, and leaves the others to the hook.
func afterRequests(count int64, hook testkit.Hook) testkit.Hook {
	var seen atomic.Int64
	return func(ctx context.Context, request testkit.Request) testkit.Reply {
		if seen.Add(1) > count {
			return hook(ctx, request)
		}
		return testkit.Reply{}
	}
}

func TestBatchDelayHoldsSpansBack(t *testing.T) {
	t.Parallel()
	patient, eager := testkit.StartReceiver(t, testkit.ReceiverOptions{}), testkit.StartReceiver(t, testkit.ReceiverOptions{})
	first, firstInput := pause(t, regions(t, 1, 1).To(patient).Env("OTEL_BSP_SCHEDULE_DELAY=600000"))
	second, secondInput := pause(t, regions(t, 1, 1).To(eager).Env("OTEL_BSP_SCHEDULE_DELAY=300"))
	testkit.Eventually(t, "spans from a running program", func() bool { return eager.Count() > 0 })
	if patient.Count() > 0 {
		t.Error("a batch went before its delay")
	}
	_, _ = firstInput.Close(), secondInput.Close()
	first.Wait()
	second.Wait()
	requireWholeRun(t, patient.Spans(), 2)
}
