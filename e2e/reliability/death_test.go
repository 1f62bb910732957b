package reliability_test

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

const regionsBeforeDeath = 50

func TestEverySpanArrivesAfterADeath(t *testing.T) {
	t.Parallel()
	alone, group := (*testkit.Process).Signal, (*testkit.Process).SignalGroup
	for _, death := range []struct {
		name, fate string
		send       func(*testkit.Process, syscall.Signal)
		signal     syscall.Signal
		code       int
	}{
		{name: "SIGSEGV", fate: "segfault", signal: syscall.SIGSEGV},
		{name: "SIGABRT", fate: "abort", signal: syscall.SIGABRT},
		{name: "SIGTERM", fate: "hang", send: alone, signal: syscall.SIGTERM},
		{name: "SIGKILL", fate: "hang", send: alone, signal: syscall.SIGKILL},
		{name: "Ctrl-C", fate: "hang", send: group, signal: syscall.SIGINT},
		{name: "SIGTERM to the group", fate: "hang", send: group, signal: syscall.SIGTERM},
		{name: "SIGKILL to the group", fate: "hang", send: group, signal: syscall.SIGKILL},
		{name: "_exit", fate: "_exit", code: 4},
		{name: "exit in a parallel region", fate: "parallel-exit", code: 5},
	} {
		for how, start := range launches() {
			t.Run(death.name+"/"+how, func(t *testing.T) {
				t.Parallel()
				collector := startCollector(t)
				p := start(t, testkit.Compile(t, "testdata/dies.c"), death.fate).To(collector).Start()
				if death.send != nil {
					p.WaitForOutput("inside")
					death.send(p, death.signal)
				}
				if result := p.Wait(); result.Signal != death.signal || max(result.ExitCode, 0) != death.code {
					t.Errorf("want signal %d or exit code %d, got %v", death.signal, death.code, result)
				}

				// SIGKILL ends run as well. Otherwise run has waited, and knows the status.
				supervised := how == "run" && death.signal != syscall.SIGKILL
				received := collector.Spans()
				if !supervised {
					received = whenComplete(t, collector, regionsBeforeDeath)
				}
				testkit.CheckRules(t, received, testkit.Rules{})
				wantRegions(t, received, regionsBeforeDeath)
				if death.fate != "parallel-exit" {
					wantDeathInKernel(t, received)
				}
				if supervised {
					wantStatus(t, received, death.signal, death.code)
				}
			})
		}
	}
}

func wantDeathInKernel(t *testing.T, all testkit.Spans) {
	t.Helper()
	open := all.With(spans.KeyIncomplete, true)
	region := open.Operation("target").Only(t)
	kernel := open.Children(region).Operation("submit").Only(t)
	if process := all.Role(spans.RoleProcess).Only(t); !region.Failed || !kernel.Failed || !process.Failed {
		t.Errorf("want status Error on all of %v", testkit.Spans{process, region, kernel})
	}
}

func wantStatus(t *testing.T, all testkit.Spans, signal syscall.Signal, code int) {
	t.Helper()
	key, want := spans.KeyExitCode, any(int64(code))
	if signal != 0 {
		key, want = spans.KeyExitSignal, unix.SignalName(signal)
	}
	if process := all.Role(spans.RoleProcess).Only(t); process.Attributes[key] != want {
		t.Errorf("want %s=%v, got %v", key, want, process.Attributes)
	}
}

func TestSpansArriveWhileAnExecutedProgramRuns(t *testing.T) {
	t.Parallel()
	for how, start := range launches() {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			collector := startCollector(t)
			cmd := start(t, testkit.Compile(t, "testdata/dies.c"), "exec").To(collector)
			input := withInput(t, cmd)
			p := cmd.Start()
			wantRegions(t, whenComplete(t, collector, regionsBeforeDeath), regionsBeforeDeath)
			testkit.Must(t, input.Close())
			if result := p.Wait(); result.ExitCode != 6 || result.Stdout != "replaced\n" {
				t.Errorf("got %v", result)
			}
		})
	}
}

func TestRunAsFirstProcessDeliversACrash(t *testing.T) {
	t.Parallel()
	// The OpenMP runtime reads /proc by its pid, so the namespace needs a /proc of its own.
	unshare, flags := testkit.Need(t, "unshare"), []string{"--pid", "--fork", "--mount-proc"}
	if os.Getuid() != 0 {
		flags = append(flags, "--map-root-user")
	}
	if probe := testkit.Command(t, unshare, append(flags, "true")...).Run(); probe.ExitCode != 0 {
		testkit.Missing(t, "this user may not make a PID namespace: %s", probe.Stderr)
	}

	collector := startCollector(t)
	// The namespace is torn down when run ends, which a slow collector puts off.
	collector.SetHook(func(context.Context, testkit.Request) testkit.Reply {
		time.Sleep(300 * time.Millisecond)
		return testkit.Reply{}
	})
	cmd := testkit.Command(t, unshare, append(flags, testkit.Omptel(t), "run", testkit.Compile(t, "testdata/dies.c"), "segfault")...).To(collector)
	if result := cmd.Run(); result.ExitCode != 128+int(syscall.SIGSEGV) {
		t.Errorf("got %v", result)
	}
	received := collector.Spans()
	testkit.CheckRules(t, received, testkit.Rules{})
	wantRegions(t, received, regionsBeforeDeath)
	wantDeathInKernel(t, received)
	wantStatus(t, received, syscall.SIGSEGV, 0)
}

func TestPipeEndsAfterADeathThoughTheCollectorHangs(t *testing.T) {
	t.Parallel()
	collector := startCollector(t)
	collector.SetHook(testkit.Hang)
	result := byVariable(t, "sh", "-c", `"$0" segfault 2>&1 | cat`, testkit.Compile(t, "testdata/dies.c")).
		To(collector).Env("OMPTEL_EXIT_TIMEOUT=500ms", "OTEL_EXPORTER_OTLP_TIMEOUT=600000").MustRun()
	if !strings.Contains(result.Stdout, "omptel send") {
		t.Errorf("want a line that says how to send the spans, got %v", result)
	}
}
