package collector

import (
	"context"
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// suspend stops the program and its sidecar for longer than the disk's 5 s, as preemption does.
func suspend(t *testing.T, program *testkit.Process) {
	job := append(testkit.Sidecars(t), program.PID)
	expect.Equal(t, "processes", len(job), 2)
	for _, step := range []struct {
		signal syscall.Signal
		then   time.Duration
	}{{syscall.SIGSTOP, 6 * time.Second}, {syscall.SIGCONT, 300 * time.Millisecond}} {
		for _, pid := range job {
			testkit.Must(t, syscall.Kill(pid, step.signal))
		}
		time.Sleep(step.then)
	}
}

func TestSuspendingLosesNothingAndBlamesNothing(t *testing.T) {
	t.Parallel()
	// A pipe that nobody reads stands for a disk that is slow just then.
	t.Run("while it waits for the disk", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		testkit.Must(t, syscall.Mkfifo(dir+"/pipe", 0o600))
		program, input := pause(t, regions(t, 300, 1).Env("OMPTEL_FILE="+dir+"/pipe", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=100"))
		pipe, err := os.Open(dir + "/pipe")
		testkit.Must(t, err)
		defer pipe.Close()
		testkit.Eventually(t, "a write that blocks", func() bool {
			waiting, _ := unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ)
			return waiting > 0
		})
		suspend(t, program)
		_ = input.Close()
		text, _ := io.ReadAll(pipe)
		expect.Equal(t, "stderr", program.Wait().Stderr, "")
		write(t, dir+"/t.jsonl", string(text))
		requireWholeRun(t, testkit.ReadFiles(t, dir+"/t.jsonl"), 301)
	})
	t.Run("while it waits for the collector at exit", func(t *testing.T) {
		t.Parallel()
		r, resumed := testkit.StartReceiver(t, testkit.ReceiverOptions{}), make(chan struct{})
		r.SetHook(func(context.Context, testkit.Request) testkit.Reply {
			<-resumed
			return testkit.Reply{}
		})
		program := regions(t, 10).To(r).
			Env("OMPTEL_EXIT_TIMEOUT=4s", "OTEL_EXPORTER_OTLP_TIMEOUT=4000", "OTEL_BSP_SCHEDULE_DELAY=600000").Start()
		testkit.Eventually(t, "the request at exit", func() bool { return len(r.Requests()) > 0 })
		func() {
			defer close(resumed)
			suspend(t, program)
		}()
		expect.Equal(t, "stderr", program.Wait().Stderr, "")
		expect.Equal(t, "requests", len(r.Requests()), 1)
		requireWholeRun(t, r.Spans(), 10)
	})
}
