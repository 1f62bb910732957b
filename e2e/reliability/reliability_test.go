// Package reliability_test holds omptel to its two promises: the program behaves as it does
// untraced, and no span is lost unnoticed, whoever dies.
package reliability_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

const puppetExitCode = 7

// launch is a way to start a program traced.
type launch func(t *testing.T, program string, args ...string) *testkit.Cmd

func byVariable(t *testing.T, program string, args ...string) *testkit.Cmd {
	t.Helper()
	return testkit.Command(t, program, args...).Traced()
}

func byRun(t *testing.T, program string, args ...string) *testkit.Cmd {
	t.Helper()
	return testkit.Command(t, testkit.Omptel(t), append([]string{"run", "--", program}, args...)...)
}

func launches() map[string]launch { return map[string]launch{"variable": byVariable, "run": byRun} }

func startCollector(t *testing.T) *testkit.Receiver {
	t.Helper()
	return testkit.StartReceiver(t, testkit.ReceiverOptions{})
}

// whenComplete waits for a sidecar that outlives its program. Batches overtake each other, so
// the process span may not be the last to arrive.
func whenComplete(t *testing.T, collector *testkit.Receiver, regions int64) testkit.Spans {
	t.Helper()
	return collector.WaitFor(t, fmt.Sprintf("%d regions and their process span", regions), func(all testkit.Spans) bool {
		return all.Totals()["target"].Count >= regions && len(testkit.Rules{}.Faults(all)) == 0
	})
}

// wantRegions checks what so many calls of regions(1) must give.
func wantRegions(t *testing.T, all testkit.Spans, count int64) {
	t.Helper()
	totals := finished(all).Totals()
	copies := testkit.Total{Count: count, Bytes: 4 * count}
	if totals["target"].Count != count || totals["submit"].Count != count ||
		totals["transfer_to_device"] != copies || totals["transfer_from_device"] != copies {
		t.Errorf("want %d whole regions, got %v", count, totals)
	}
}

func finished(all testkit.Spans) testkit.Spans {
	return all.Filter(func(s testkit.Span) bool { return !s.Attributes.Has(spans.KeyIncomplete) })
}

// countedLoss adds up what the process span says was lost.
func countedLoss(t *testing.T, all testkit.Spans) (lost int64) {
	t.Helper()
	process := all.Role(spans.RoleProcess).Only(t)
	for key := range process.Attributes {
		if strings.HasPrefix(key, spans.KeyLostPrefix) {
			lost += process.Attributes.Int(key)
		}
	}
	return lost
}

// withInput gives the program a standard input that stays open until the test closes it.
func withInput(t *testing.T, cmd *testkit.Cmd) io.WriteCloser {
	t.Helper()
	input, err := cmd.Exec.StdinPipe()
	testkit.Must(t, err)
	return input
}

// puppet drives testdata/puppet.c.
type puppet struct {
	*testkit.Process
	t     *testing.T
	input io.WriteCloser
	said  string
}

func puppetProgram(t *testing.T) string {
	t.Helper()
	return testkit.Compile(t, "testdata/puppet.c")
}

func startPuppet(t *testing.T, cmd *testkit.Cmd) *puppet {
	t.Helper()
	p := &puppet{t: t, input: withInput(t, cmd)}
	p.Process = cmd.Start()
	return p
}

func (p *puppet) tell(verb string, number int) {
	p.t.Helper()
	line := fmt.Sprintln(verb, number)
	p.said += line
	_, err := io.WriteString(p.input, line)
	testkit.Must(p.t, err)
}

func (p *puppet) do(verb string, number int) {
	p.t.Helper()
	p.tell(verb, number)
	p.WaitForOutput(p.said)
}

// finish lets the program end, and checks that it does so as it would untraced.
func (p *puppet) finish() testkit.Result {
	p.t.Helper()
	testkit.Must(p.t, p.input.Close())
	result := p.Wait()
	if result.ExitCode != puppetExitCode || result.Stdout != p.said {
		p.t.Errorf("want exit code %d and output %q, got %v", puppetExitCode, p.said, result)
	}
	return result
}

// sidecar is the sidecar of a process that the test started.
type sidecar struct {
	*os.Process
	t     *testing.T
	rings string
}

// sidecarOf finds the other process that maps the program's rings.
func sidecarOf(t *testing.T, program int) sidecar {
	t.Helper()
	rings := ringsOf(program)
	if rings == "" {
		t.Fatal("the program has no rings")
	}
	for _, pid := range testkit.Sidecars(t) {
		if ringsOf(pid) == rings {
			process, err := os.FindProcess(pid) // a pidfd, which never leads to a later process
			testkit.Must(t, err)
			t.Cleanup(func() { _ = process.Kill() })
			return sidecar{process, t, rings}
		}
	}
	t.Fatal("the program has no exporter")
	return sidecar{}
}

// ringsOf returns the inode of a process's shared memory, or "" if it has none or has ended.
func ringsOf(pid int) string {
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	for line := range strings.Lines(string(maps)) {
		if strings.Contains(line, "/memfd:omptel") {
			return strings.Fields(line)[4]
		}
	}
	return ""
}

func (e sidecar) signal(number syscall.Signal) {
	e.t.Helper()
	testkit.Must(e.t, e.Signal(number))
}

func (e sidecar) stop() {
	e.t.Helper()
	e.signal(syscall.SIGSTOP)
	testkit.Eventually(e.t, "the exporter to stop", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", e.Pid))
		return strings.Contains(string(status), "(stopped)")
	})
}

func (e sidecar) waitUntilGone() {
	e.t.Helper()
	testkit.Eventually(e.t, "the exporter to end", func() bool { return ringsOf(e.Pid) != e.rings })
}
