package supervise

import (
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	lastSignal = 64
	sigsetSize = 8
	// realTimeMin is glibc's SIGRTMIN. Go leaves it, and the two below it, to the C library.
	realTimeMin = 34

	actionDefault = 0
	actionIgnore  = 1
)

// relay passes signals on to the program.
type relay struct {
	caught   chan os.Signal
	children chan os.Signal
	ignored  []os.Signal
}

// catchSignals is called before the program starts, so that no signal falls in between.
func catchSignals(before inherited) *relay {
	r := &relay{caught: make(chan os.Signal, lastSignal), children: make(chan os.Signal, 1)}
	// The job-control signals stop this process too, and the others here concern it alone.
	own := []syscall.Signal{
		syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGCONT,
		syscall.SIGCHLD, syscall.SIGURG, syscall.SIGPROF,
	}
	for number := syscall.Signal(1); number <= lastSignal; number++ {
		switch {
		case slices.Contains(own, number) || number > syscall.SIGSYS && number <= realTimeMin:
		case before.ignores(number):
			signal.Ignore(number) // for the program to inherit, as from nohup
			r.ignored = append(r.ignored, number)
		default:
			signal.Notify(r.caught, number)
		}
	}
	signal.Notify(r.children, syscall.SIGCHLD)
	return r
}

// relayUntilExit returns the program's status. Signalling and reaping take turns in it, so a
// signal never goes to a pid that has been given to another process.
func (r *relay) relayUntilExit(program int) syscall.WaitStatus {
	// Were it older than the program, it could see a signal that the program missed.
	witness := startWitness()
	defer witness.stop()
	for _, number := range r.ignored {
		signal.Notify(r.caught, number) // the program may yet install a handler
	}
	setAction(realTimeMin, actionIgnore) // it cannot be caught, and must not end the job
	for {
		select {
		case caught := <-r.caught:
			number, _ := caught.(syscall.Signal)
			group, _ := syscall.Getpgid(program)
			if !witness.saw(number) || group != syscall.Getpgrp() {
				_ = syscall.Kill(program, number)
			}
		case <-r.children:
			if status, ended := reap(program); ended {
				return status
			}
		}
	}
}

func (r *relay) release() {
	signal.Stop(r.caught)
	signal.Stop(r.children)
}

// ExitCode returns the code with which to exit as the program did. If a signal killed that, this
// process dies of the same, which a shell needs in order to stop a loop at Ctrl-C. Only a PID
// namespace's first process survives it, and gets the shell's 128 plus the signal.
func (o Outcome) ExitCode() int {
	if !o.Status.Signaled() {
		return o.Status.ExitStatus()
	}
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // our core file would replace the program's
	setAction(o.Status.Signal(), actionDefault)
	withSignalMask(0, func() { _ = unix.Tgkill(os.Getpid(), unix.Gettid(), o.Status.Signal()) })
	return 128 + int(o.Status.Signal())
}

// sigaction is the kernel's, on x86-64 and aarch64.
type sigaction struct{ handler, _, _, _ uintptr }

// setAction goes past os/signal, which would leave Go's own handler in place.
func setAction(number syscall.Signal, handler uintptr) {
	action := sigaction{handler: handler}
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), uintptr(unsafe.Pointer(&action)), 0, sigsetSize, 0, 0)
}

func withSignalMask(blocked uint64, do func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var mask, before unix.Sigset_t
	mask.Val[0] = blocked
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &mask, &before)
	do()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
}
