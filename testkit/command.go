package testkit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Cmd is a program to run in a temporary folder and a process group of its own. It inherits only
// PATH, HOME and TMPDIR. It is given LD_LIBRARY_PATH, OMP_TARGET_OFFLOAD=mandatory, and
// timeouts for sending that outlast Patience, so that a busy machine costs no span.
type Cmd struct {
	// Exec may be adjusted before the start. Stdout and Stderr, if left nil, are captured in
	// files: a pipe would wait for the sidecar too, and hide a missing flush.
	Exec *exec.Cmd
	// Timeout is how long Wait waits. By default it is Patience.
	Timeout time.Duration
	t       testing.TB
}

// Command prepares an untraced run.
func Command(t testing.TB, program string, args ...string) *Cmd {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = scratchDir(t)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = []string{"OMP_TARGET_OFFLOAD=mandatory", "OMPTEL_EXIT_TIMEOUT=10m", "OTEL_EXPORTER_OTLP_TIMEOUT=600000"}
	for _, name := range []string{"PATH", "HOME", "TMPDIR"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	if _, err := exec.LookPath("clang-" + LLVM()); err == nil {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+RuntimeDir(t))
	}
	return &Cmd{Exec: cmd, t: t}
}

// scratchDir differs from t.TempDir in that a process that still writes there fails no test.
func scratchDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "omptel-test-")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Env sets variables given as NAME=value, and unsets those given as NAME.
func (c *Cmd) Env(settings ...string) *Cmd {
	for _, setting := range settings {
		name, _, set := strings.Cut(setting, "=")
		c.Exec.Env = slices.DeleteFunc(c.Exec.Env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		if set {
			c.Exec.Env = append(c.Exec.Env, setting)
		}
	}
	return c
}

// Traced sets OMP_TOOL_LIBRARIES. Name a destination as well, with To or OMPTEL_FILE.
func (c *Cmd) Traced() *Cmd {
	c.t.Helper()
	return c.Env("OMP_TOOL_LIBRARIES=" + Library(c.t))
}

// To sends the spans to a receiver, over gRPC.
func (c *Cmd) To(r *Receiver) *Cmd { return c.Env(r.Env(GRPC)...) }

// In runs the program in a folder of the test's choice.
func (c *Cmd) In(dir string) *Cmd {
	c.Exec.Dir = dir
	return c
}

// Run runs the program to its end, whatever that is.
func (c *Cmd) Run() Result {
	c.t.Helper()
	return c.Start().Wait()
}

// MustRun runs the program and requires exit status 0.
func (c *Cmd) MustRun() Result {
	c.t.Helper()
	result := c.Run()
	if result.ExitCode != 0 {
		c.t.Fatalf("%v: %v", c.Exec, result)
	}
	return result
}

// Start starts the program. At the test's end, the program's group is killed if the program is still
// running, and any sidecars that are left are killed too.
func (c *Cmd) Start() *Process {
	c.t.Helper()
	p := &Process{Dir: c.Exec.Dir, cmd: c, outputs: scratchDir(c.t), done: make(chan struct{})}
	for name, stream := range map[string]*io.Writer{"stdout": &c.Exec.Stdout, "stderr": &c.Exec.Stderr} {
		file, err := os.OpenFile(filepath.Join(p.outputs, name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
		Must(c.t, err)
		c.t.Cleanup(func() { _ = file.Close() })
		if *stream == nil {
			*stream = file
		}
	}
	c.Env(mark(c.t))
	Must(c.t, c.Exec.Start())
	p.PID = c.Exec.Process.Pid
	go func() {
		p.err = c.Exec.Wait()
		close(p.done)
	}()
	c.t.Cleanup(func() {
		if p.Running() {
			_ = syscall.Kill(-p.PID, syscall.SIGKILL) // it may have ended just now
			<-p.done
		}
		killSidecars(c.t)
	})
	return p
}

// Process is a started program.
type Process struct {
	// PID is also the id of its process group.
	PID int
	// Dir is its working directory.
	Dir     string
	cmd     *Cmd
	outputs string
	done    chan struct{}
	err     error
}

// Running says whether the program has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Signal signals the program alone.
func (p *Process) Signal(signal syscall.Signal) {
	p.cmd.t.Helper()
	Must(p.cmd.t, p.cmd.Exec.Process.Signal(signal))
}

// SignalGroup signals the program's process group, as a terminal or a shell's `kill %1` does.
func (p *Process) SignalGroup(signal syscall.Signal) {
	p.cmd.t.Helper()
	Must(p.cmd.t, syscall.Kill(-p.PID, signal))
}

// Stdout returns what has been written there so far.
func (p *Process) Stdout() string { return p.output("stdout") }

// Stderr returns what has been written there so far, which a sidecar may add to after a death.
// It leaves out the Greeting, so that a run without trouble gives an empty text.
func (p *Process) Stderr() string {
	return strings.Replace(p.output("stderr"), p.Greeting(), "", 1)
}

var greeting = regexp.MustCompile(`omptel: run [^\n]+? has begun[^\n]*\n`)

// Greeting returns the first line in which `omptel run` named the run, if there is one.
func (p *Process) Greeting() string { return greeting.FindString(p.output("stderr")) }

func (p *Process) output(name string) string {
	content, err := os.ReadFile(filepath.Join(p.outputs, name))
	Must(p.cmd.t, err)
	return string(content)
}

// WaitForOutput waits until stdout contains the text.
func (p *Process) WaitForOutput(text string) {
	p.cmd.t.Helper()
	found := false
	defer func() {
		if !found {
			p.cmd.t.Logf("stdout: %s\nstderr: %s", p.Stdout(), p.Stderr())
		}
	}()
	Eventually(p.cmd.t, fmt.Sprintf("%q on stdout", text), func() bool {
		running := p.Running()
		found = strings.Contains(p.Stdout(), text)
		if !found && !running {
			p.cmd.t.Fatalf("%v ended without printing %q: %v", p.cmd.Exec, text, p.cmd.Exec.ProcessState)
		}
		return found
	})
}

// Wait waits for the program itself, not for its sidecar.
func (p *Process) Wait() Result {
	t := p.cmd.t
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(cmp.Or(p.cmd.Timeout, Patience)):
		t.Fatalf("%v did not end\nstdout: %s\nstderr: %s", p.cmd.Exec, p.Stdout(), p.Stderr())
	}
	if _, exited := errors.AsType[*exec.ExitError](p.err); !exited {
		Must(t, p.err)
	}
	state := p.cmd.Exec.ProcessState
	result := Result{PID: p.PID, Dir: p.Dir, ExitCode: state.ExitCode(), Stdout: p.Stdout(), Stderr: p.Stderr()}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		result.Signal = status.Signal()
	}
	return result
}

// Result is how a program ended.
type Result struct {
	PID int
	// Dir is the folder that it ran in, which lasts until the test's end.
	Dir string
	// ExitCode is -1 if it died of Signal.
	ExitCode       int
	Signal         syscall.Signal
	Stdout, Stderr string
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d, signal %d\nstdout: %s\nstderr: %s", r.ExitCode, r.Signal, r.Stdout, r.Stderr)
}

// Notices returns the lines of stderr that omptel wrote.
func (r Result) Notices() []string {
	return slices.DeleteFunc(strings.Split(r.Stderr, "\n"), func(line string) bool {
		return !strings.HasPrefix(line, "omptel: ")
	})
}
