package supervise

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/awake"
	"github.com/omptel/omptel/launch/untraced"
)

const drainPoll = 2 * time.Millisecond

// Outcome is what became of a program and of the sidecars below it.
type Outcome struct {
	Status syscall.WaitStatus
	// Traced counts the processes whose sidecar joined.
	Traced int
	// Untraced has one process for each program that loaded OpenMP or MPI and exited with no sidecar.
	Untraced []untraced.Process
	// Files are the trace files that those wrote.
	Files []string
	// GaveUp says that a sidecar was still at work when the time was up.
	GaveUp bool
}

// Run runs a program with this process's environment, descriptors and process group, until it
// has ended and then until its sidecars have, but for those at most patience. It takes over the
// signals and the children of this process, so it is for one call in a program's life.
//
// An error means that the program did not start. It is an *os.PathError if exec refused it.
func Run(path string, args []string, patience time.Duration) (Outcome, error) {
	// The parent-death signal follows the thread that forks, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// As a subreaper we adopt the sidecars, which the program therefore never sees as children.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return Outcome{}, fmt.Errorf("cannot become a subreaper: %w", err)
	}
	links, err := listen()
	if err != nil {
		return Outcome{}, fmt.Errorf("cannot listen for sidecars: %w", err)
	}
	defer links.listener.Close()
	outer := os.Getenv(addressVariable)
	if err := os.Setenv(addressVariable, links.address); err != nil {
		return Outcome{}, err
	}
	before := inheritedSignals()
	signals := catchSignals(before)
	defer signals.release()

	// Descriptors above the three that were not opened by us, such as PMI's, pass through as well.
	withSignalMask(before.blocked, func() {
		links.program, err = syscall.ForkExec(path, args, &syscall.ProcAttr{
			Env:   os.Environ(),
			Files: []uintptr{0, 1, 2},
			Sys:   &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}, // the one signal that cannot be passed on
		})
	})
	if err != nil {
		return Outcome{}, &os.PathError{Op: "exec", Path: path, Err: err}
	}
	go links.accept()
	links.status = signals.relayUntilExit(links.program)
	close(links.ended)

	deadline := awake.Now().Add(patience)
	for reap(0); links.draining() && awake.Now().Before(deadline); reap(0) {
		time.Sleep(drainPoll)
	}
	outcome := links.outcome()
	outcome.GaveUp = links.draining()
	outcome.passUp(outer)
	return outcome, nil
}

// passUp tells an outer supervisor, as in `omptel run -- mpirun omptel run -- ./app`, what the
// sidecars would have told it.
func (o Outcome) passUp(address string) {
	if o.Traced == 0 && len(o.Untraced) == 0 { // the inner run has explained the latter
		return
	}
	link := join(address, os.Getpid())
	defer link.Close()
	for _, path := range o.Files {
		link.Wrote(path)
	}
}

// reap collects every child that has ended, and returns the status of one if it is among them.
func reap(wanted int) (status syscall.WaitStatus, found bool) {
	for {
		var next syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &next, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case pid <= 0:
			return status, found
		case pid == wanted:
			status, found = next, true
		}
	}
}
