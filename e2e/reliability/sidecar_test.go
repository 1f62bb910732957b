package reliability_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/testkit"
)

// manyRegions fills a ring more than three times. With a wait at each region, or even of five seconds at
// each filling, they would not end within testkit.Patience.
const manyRegions = 110_000

func wantOneLine(t *testing.T, result testkit.Result, says string) {
	t.Helper()
	if len(result.Notices()) != 1 || strings.Count(result.Stderr, "\n") != 1 || !strings.Contains(result.Stderr, says) {
		t.Errorf("want one line with %q, got %q", says, result.Stderr)
	}
}

func TestProgramRunsOnWithoutItsSidecar(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		for _, regions := range []int{10, manyRegions} {
			t.Run(fmt.Sprint(signal, "/", regions), func(t *testing.T) {
				t.Parallel()
				p := startPuppet(t, byVariable(t, puppetProgram(t)).To(startCollector(t)).Env("OMPTEL_EXIT_TIMEOUT=10m"))
				p.do("regions", 1)
				sidecar := sidecarOf(t, p.PID)
				sidecar.stop() // unlike a kill, this shows when it has taken effect
				sidecar.signal(signal)
				p.do("regions", regions)
				result := p.finish()
				wantOneLine(t, result, "sidecar")
				// Each region is six spans.
				if lost, _ := strconv.Atoi(regexp.MustCompile(`\d+`).FindString(result.Stderr)); lost < 6*regions || lost > 6*regions+20 {
					t.Errorf("%d regions were lost, but: %s", regions, result.Stderr)
				}
			})
		}
	}
}

func TestRunGivesUpOnAStoppedSidecar(t *testing.T) {
	t.Parallel()
	cmd := byRun(t, "sh", "-c", `echo $$ >pid && exec "$0"`, puppetProgram(t))
	p := startPuppet(t, cmd.To(startCollector(t)).Env("OMPTEL_EXIT_TIMEOUT=100ms"))
	p.do("regions", 1)
	text, err := os.ReadFile(filepath.Join(p.Dir, "pid"))
	testkit.Must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	testkit.Must(t, err)
	sidecarOf(t, pid).stop()
	p.Signal(syscall.SIGTERM)
	result := p.Wait()
	if result.Signal != syscall.SIGTERM {
		t.Errorf("got %v", result)
	}
	wantOneLine(t, result, "may be lost")
}

func TestContinuedSidecarCountsWhatItMissed(t *testing.T) {
	t.Parallel()
	collector := startCollector(t)
	p := startPuppet(t, byVariable(t, puppetProgram(t)).To(collector))
	p.do("regions", 1)
	sidecar := sidecarOf(t, p.PID)
	sidecar.stop()
	p.do("regions", 40_000)
	sidecar.signal(syscall.SIGCONT)
	p.do("regions", 20_000)
	result := p.finish()

	received := collector.Spans()
	testkit.CheckRules(t, received, testkit.Rules{})
	if got := received.Totals()["target"].Count; got != 60_001 {
		t.Errorf("the totals hold %d regions", got)
	}
	if countedLoss(t, received) == 0 || !strings.Contains(result.Stderr, "lost") {
		t.Errorf("the loss of detail is not counted: %v", result)
	}
}

func libraryWithoutSidecar(t *testing.T) string {
	t.Helper()
	content, err := os.ReadFile(testkit.Library(t))
	testkit.Must(t, err)
	path := filepath.Join(t.TempDir(), "libomptel.so")
	testkit.Must(t, os.WriteFile(path, content, 0o755))
	return path
}

func TestProgramRunsUntracedIfTheToolCannotStart(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, library, limit, says string }{
		{"missing sidecar", libraryWithoutSidecar(t), "true", "bin/omptel"},
		{"file size", testkit.Library(t), "ulimit -f 100", "ulimit -f"},
		{"address space", testkit.Library(t), "ulimit -v 400000", "ulimit -v"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			cmd := testkit.Command(t, "sh", "-c", c.limit+` && exec "$0"`, puppetProgram(t))
			p := startPuppet(t, cmd.To(startCollector(t)).Env("OMP_TOOL_LIBRARIES="+c.library))
			p.do("regions", 10_000)
			wantOneLine(t, p.finish(), c.says)
		})
	}
}

func TestLogOffSilencesTheLibrary(t *testing.T) {
	t.Parallel()
	p := startPuppet(t, testkit.Command(t, puppetProgram(t)).Env("OMP_TOOL_LIBRARIES="+libraryWithoutSidecar(t), "OMPTEL_LOG= Off\r"))
	p.do("regions", 1)
	if result := p.finish(); result.Stderr != "" {
		t.Error(result)
	}
}

func TestRoomyLimitsStillTrace(t *testing.T) {
	t.Parallel()
	collector := startCollector(t)
	cmd := byVariable(t, "sh", "-c", `ulimit -f 20000 && ulimit -v 4000000 && exec "$0"`, puppetProgram(t))
	p := startPuppet(t, cmd.To(collector))
	p.do("regions", 100)
	p.finish()
	wantRegions(t, collector.Spans(), 100)
}

// mlockall fills whatever a program can touch.
func TestOnlyRingsInUseAreWithinTheProgramsReach(t *testing.T) {
	t.Parallel()
	p := startPuppet(t, byVariable(t, puppetProgram(t)).To(startCollector(t)))
	p.do("regions", 1)
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.PID))
	testkit.Must(t, err)
	var reachable uint64
	for line := range strings.Lines(string(maps)) {
		var start, end uint64
		if _, err := fmt.Sscanf(line, "%x-%x r", &start, &end); err == nil && strings.Contains(line, "memfd:omptel") {
			reachable += end - start
		}
	}
	if p.finish(); reachable == 0 || reachable > 5<<20 {
		t.Errorf("one thread can touch %d bytes", reachable)
	}
}

func TestScribblingIsACountedLoss(t *testing.T) {
	t.Parallel()
	const some = -1 // once the regions repeat, one place in the ring holds the times of several records
	for _, c := range []struct {
		part          string
		number        int
		regions, lost int64
	}{
		{"records", 0, 1010, some}, {"records", 1, 1010, some},
		{"header", 0, 1110, 0}, {"header", 1, 1110, shim.Tallies}, // records outlive their header
		{"time", 38, 1109, 1}, {"time", 39, 1109, 1}, // the last region's end, some minutes ahead
	} {
		t.Run(fmt.Sprint(c.part, "/", c.number), func(t *testing.T) {
			t.Parallel()
			collector := startCollector(t)
			p := startPuppet(t, byVariable(t, puppetProgram(t)).To(collector).Env("OTEL_BSP_SCHEDULE_DELAY=10"))
			p.do("regions", 10)
			collector.WaitFor(t, "the first regions", func(all testkit.Spans) bool { return all.Totals()["target"].Count == 10 })
			sidecar := sidecarOf(t, p.PID)
			sidecar.stop() // so that there are unread records to spoil
			p.do("regions", 100)
			p.do(c.part, c.number)
			sidecar.signal(syscall.SIGCONT)
			p.do("regions", 1000)
			result := p.finish()
			sidecar.waitUntilGone()

			received := collector.Spans()
			testkit.CheckRules(t, received, testkit.Rules{})
			regions, lost := finished(received).Totals()["target"].Count, countedLoss(t, received)
			if regions != c.regions || lost != c.lost && (c.lost != some || lost < 100) || strings.Contains(p.Stderr(), fmt.Sprint(lost, " records")) != (lost > 0) {
				t.Errorf("want %d regions and a loss of %d, got %d and %d: %v", c.regions, c.lost, regions, lost, result)
			}
		})
	}
}

// The sidecar's stderr is a full pipe, so its first line blocks the goroutine that reads the rings.
func TestBlockedSidecarIsNotTakenForDead(t *testing.T) {
	t.Parallel()
	output, input, err := os.Pipe()
	testkit.Must(t, err)
	defer output.Close()
	size, err := unix.FcntlInt(input.Fd(), unix.F_GETPIPE_SZ, 0)
	testkit.Must(t, err)
	collector := startCollector(t)
	cmd := byVariable(t, puppetProgram(t)).To(collector)
	cmd.Exec.Stderr = input
	p := startPuppet(t, cmd)
	p.do("regions", 1)
	_, err = input.Write(make([]byte, size))
	testkit.Must(t, errors.Join(err, input.Close()))
	p.do("complain", 0)
	p.tell("regions", 20_000)
	time.Sleep(4 * time.Second)
	go func() { _, _ = io.Copy(io.Discard, output) }()
	p.finish()
	if wantRegions(t, collector.Spans(), 20_001); countedLoss(t, collector.Spans()) != 0 {
		t.Errorf("%d were lost", countedLoss(t, collector.Spans()))
	}
}

func TestStopDuringTheStartIsNoTimeout(t *testing.T) {
	t.Parallel()
	prefix := t.TempDir()
	library := filepath.Join(prefix, "lib", "libomptel.so")
	testkit.Command(t, "install", "-D", testkit.Library(t), library).MustRun()
	script := "#!/bin/sh\nkill -STOP $(cat pid); sleep 5.2; kill -CONT $(cat pid); exec \"$REAL\" \"$@\"\n"
	testkit.Must(t, os.WriteFile(filepath.Join(prefix, "script"), []byte(script), 0o600))
	testkit.Command(t, "install", "-D", filepath.Join(prefix, "script"), filepath.Join(prefix, "bin", "omptel")).MustRun()
	collector := startCollector(t)
	cmd := testkit.Command(t, "sh", "-c", `echo $$ >pid && exec "$0"`, puppetProgram(t))
	p := startPuppet(t, cmd.To(collector).Env("OMP_TOOL_LIBRARIES="+library, "REAL="+testkit.Omptel(t)))
	p.do("regions", 10)
	p.finish()
	wantRegions(t, collector.Spans(), 10)
}

func TestThreadWithoutARingAsksAgainAndKeepsItsBytes(t *testing.T) {
	t.Parallel()
	all, _ := testkit.Trace(t, testkit.Compile(t, "testdata/crowd.c"))
	const regions = shim.MaxRings - 1 + 3 + 5
	wantRegions(t, all, regions)
	if got, want := all.Totals()["delete"], (testkit.Total{Count: regions + 2, Bytes: 4*regions + 1000 + 2000}); got != want {
		t.Errorf("the deletes are %v, want %v", got, want)
	}
	if lost := countedLoss(t, all); lost != 3*6+2 {
		t.Errorf("%d operations have no detail", lost)
	}
}

func TestNoSidecarOutlivesItsWork(t *testing.T) {
	t.Parallel()
	for _, collectorIs := range []string{"well", "hanging", "down"} {
		for _, end := range []string{"exit", "kill"} {
			t.Run(collectorIs+"/"+end, func(t *testing.T) {
				t.Parallel()
				collector := startCollector(t)
				switch collectorIs {
				case "hanging":
					collector.SetHook(testkit.Hang)
				case "down":
					collector.Stop()
				}
				p := startPuppet(t, byVariable(t, puppetProgram(t)).To(collector).Env("OMPTEL_EXIT_TIMEOUT=300ms", "OTEL_EXPORTER_OTLP_TIMEOUT=600000"))
				p.do("regions", 10)
				sidecar := sidecarOf(t, p.PID)
				if end == "kill" {
					p.Signal(syscall.SIGKILL)
				} else {
					p.finish()
				}
				sidecar.waitUntilGone()
			})
		}
	}
}

// Slurm and systemd signal every process of a job, whatever its session.
func TestSidecarSurvivesTheJobsSIGTERM(t *testing.T) {
	t.Parallel()
	collector := startCollector(t)
	p := startPuppet(t, byVariable(t, puppetProgram(t)).To(collector))
	p.do("regions", 10)
	sidecar := sidecarOf(t, p.PID)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1} {
		sidecar.signal(signal)
	}
	p.do("regions", 10)
	p.finish()
	wantRegions(t, collector.Spans(), 20)
}
