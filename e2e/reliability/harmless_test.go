package reliability_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/omptel/omptel/testkit"
)

// observations gives, for each case of testdata/observes.c, the regions of the traced process and its children.
func observations() map[string]int64 {
	return map[string]int64{
		"errno": 20_000, "state": 10, "timer": 20_000, "wait": 10, "fork": 20_030, "chdir": 10,
		"close": 20_010, "pause": 20, "threads": 10_001, "atexit": 20,
	}
}

func TestProgramBehavesAsUntraced(t *testing.T) {
	t.Parallel()
	for name, regions := range observations() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := testkit.Compile(t, "testdata/observes.c")
			untraced := testkit.Command(t, program, name).Run()
			if untraced.ExitCode != 3 {
				t.Fatalf("untraced: %v", untraced)
			}
			for how, start := range launches() {
				collector := startCollector(t)
				traced := start(t, program, name).To(collector).Run()
				if traced.ExitCode != untraced.ExitCode || traced.Stdout != untraced.Stdout || ownStderr(traced) != untraced.Stderr {
					t.Errorf("untraced: %v\nby %s: %v", untraced, how, traced)
				}
				testkit.CheckRules(t, collector.Spans(), testkit.Rules{})
				wantRegions(t, collector.Spans(), regions)
			}
		})
	}
}

func ownStderr(result testkit.Result) string {
	text := result.Stderr
	for _, notice := range result.Notices() {
		text = strings.Replace(text, notice+"\n", "", 1)
	}
	return text
}

// A launcher kills the other ranks when one fails, and some may then be waiting in their exit.
func TestBufferedOutputIsWrittenBeforeTheWaitAtExit(t *testing.T) {
	t.Parallel()
	collector := startCollector(t)
	collector.SetHook(testkit.Hang)
	p := byVariable(t, testkit.Compile(t, "testdata/observes.c"), "unclosed").To(collector).
		Env("OTEL_BSP_SCHEDULE_DELAY=600000").Start()
	testkit.Eventually(t, "the batch that is sent at exit", func() bool { return len(collector.Requests()) > 0 })
	if written, _ := os.ReadFile(filepath.Join(p.Dir, "results")); string(written) != "result" {
		t.Errorf("the program waits with its output unwritten: %q", written)
	}
	collector.Stop()
	p.Wait()
}

func TestRelativeFileSurvivesChdir(t *testing.T) {
	t.Parallel()
	result := byVariable(t, testkit.Compile(t, "testdata/observes.c"), "chdir").Env("OMPTEL_FILE=trace.jsonl").Run()
	wantRegions(t, testkit.ReadFiles(t, filepath.Join(result.Dir, "trace.jsonl")), 10)
}

func TestSidecarHoldsNoneOfTheProgramsPipes(t *testing.T) {
	t.Parallel()
	output, input, err := os.Pipe()
	testkit.Must(t, err)
	defer output.Close()
	cmd := byVariable(t, puppetProgram(t)).To(startCollector(t))
	cmd.Exec.ExtraFiles = []*os.File{input, input, input, input, input, input}
	p := startPuppet(t, cmd)
	testkit.Must(t, input.Close())
	p.do("regions", 1)
	sidecarOf(t, p.PID).stop()
	p.Signal(syscall.SIGKILL)
	testkit.Must(t, output.SetReadDeadline(time.Now().Add(testkit.Patience)))
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("the pipe outlives the program: %v", err)
	}
}

func TestBrokenStderrHarmsNobody(t *testing.T) {
	t.Parallel()
	output, input, err := os.Pipe()
	testkit.Must(t, err)
	defer input.Close()
	testkit.Must(t, output.Close())
	collector := startCollector(t)
	// The bad setting makes the sidecar write a line, and the lonely library writes its own.
	for _, library := range []string{testkit.Library(t), libraryWithoutSidecar(t)} {
		cmd := testkit.Command(t, puppetProgram(t)).To(collector).Env("OMP_TOOL_LIBRARIES="+library, "OMPTEL_SPAN_RATE=fast")
		cmd.Exec.Stderr = input
		p := startPuppet(t, cmd)
		p.do("regions", 10)
		p.finish()
	}
	wantRegions(t, collector.Spans(), 10)
}
