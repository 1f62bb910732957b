package run_test

import (
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/testkit"
)

const lastSignal = syscall.Signal(64)

func listener(t *testing.T) string {
	t.Helper()
	return testkit.Build{Compiler: "cc", Source: "testdata/listener.c"}.Compile(t)
}

// wantEachOnce has each signal sent, and the next only when the listener has got it.
func wantEachOnce(t *testing.T, p *testkit.Process, send func(syscall.Signal), signals ...syscall.Signal) {
	t.Helper()
	p.WaitForOutput("ready")
	// The witness starts just after the program, and before the first signal is passed on.
	p.Signal(syscall.SIGPWR)
	want := fmt.Sprintf("ready %d", syscall.SIGPWR)
	p.WaitForOutput(want)
	for _, number := range signals {
		send(number)
		want += fmt.Sprintf(" %d", number)
		p.WaitForOutput(want)
	}
	p.Signal(lastSignal) // run passes it on after any repeat
	if result := p.Wait(); result.ExitCode != 0 || result.Stdout != want+" 64" {
		t.Errorf("want %q, got %v", want+" 64", result)
	}
}

func TestSignalArrivesOnce(t *testing.T) {
	t.Parallel()
	signals := []syscall.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGALRM, syscall.SIGTERM, syscall.SIGXCPU, syscall.SIGWINCH, 40,
	}
	t.Run("sent to run", func(t *testing.T) {
		p := run(t, listener(t)).Start()
		wantEachOnce(t, p, p.Signal, signals...)
	})
	t.Run("sent to the group", func(t *testing.T) {
		p := run(t, listener(t)).Start()
		wantEachOnce(t, p, p.SignalGroup, signals...)
	})
	t.Run("sent to a group that the program has left", func(t *testing.T) {
		p := run(t, testkit.Need(t, "setsid"), listener(t)).Start()
		wantEachOnce(t, p, p.SignalGroup, syscall.SIGTERM)
	})
}

func TestTerminalSignalArrivesOnce(t *testing.T) {
	t.Parallel()
	keyboard, terminal := openTerminal(t)
	cmd := run(t, listener(t))
	cmd.Exec.Stdin = terminal
	cmd.Exec.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p := cmd.Start()
	keys := []string{"\x03", "\x1c"}
	wantEachOnce(t, p, func(number syscall.Signal) {
		if len(keys) == 0 {
			p.Signal(number) // being in a terminal's foreground must not make run swallow it
			return
		}
		if _, err := io.WriteString(keyboard, keys[0]); err != nil {
			t.Fatal(err)
		}
		keys = keys[1:]
	}, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
}

func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { keyboard.Close() })
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { terminal.Close() })
	return keyboard, terminal
}

func TestIgnoredSignalsAndLimitsAreInherited(t *testing.T) {
	t.Parallel()
	const script = `trap '' HUP INT QUIT PIPE TERM USR1 TSTP; ulimit -Sn 512; exec env --block-signal=TERM,USR2,CHLD "$@" grep -hE '^Sig(Ign|Blk)|open files' /proc/self/status /proc/self/limits`
	want := testkit.Command(t, "sh", "-c", script, "sh").MustRun()
	got := testkit.Command(t, "sh", "-c", script, "sh", testkit.Omptel(t), "run", "--file", "trace.jsonl").MustRun()
	if got.Stdout != want.Stdout {
		t.Errorf("alone:\n%s\nunder run:\n%s", want.Stdout, got.Stdout)
	}
}

func TestIgnoredSignalIsStillPassedOn(t *testing.T) {
	t.Parallel()
	p := testkit.Command(t, "nohup", testkit.Omptel(t), "run", "--file", "trace.jsonl", listener(t)).Start()
	wantEachOnce(t, p, p.Signal, syscall.SIGHUP)
}

func TestKillingRunKillsTheProgram(t *testing.T) {
	t.Parallel()
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	cmd := run(t, listener(t))
	cmd.Exec.Stdout = input
	p := cmd.Start()
	input.Close()
	if _, err := io.ReadFull(output, make([]byte, len("ready"))); err != nil {
		t.Fatal(err)
	}
	p.Signal(syscall.SIGKILL)
	if err := output.SetReadDeadline(time.Now().Add(testkit.Patience)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(output); err != nil {
		p.SignalGroup(syscall.SIGKILL)
		t.Errorf("some process still holds the output: %v", err)
	}
}
