package sampling

// This file says whether the kernel allows sampling, and if it does not, why.

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Obstacle is why a process cannot be sampled.
type Obstacle struct{ Reason, Fix string }

const allowInFilter = "allow perf_event_open in the seccomp profile of the container or service"

// Check returns nil if this user's processes can be sampled here.
func Check() *Obstacle {
	if obstacle := deadlyFilter(); obstacle != nil {
		return obstacle
	}
	b, err := openBuffer(0)
	if err != nil {
		return readPolicy().explain(err)
	}
	b.close()
	return nil
}

// deadlyFilter has a child try the system call first, because a seccomp filter may kill whoever makes it.
// Those of systemd do so by default.
func deadlyFilter() *Obstacle {
	if !readPolicy().filtered {
		return nil
	}
	child, failure := forkTrial()
	if failure != 0 {
		return &Obstacle{fmt.Sprintf("a seccomp filter is in force, and no process could be started to try it (%v)", failure), "raise the limits on processes (ulimit -u) and memory"}
	}
	// A filter may also hand the call to a supervisor that never answers.
	defer time.AfterFunc(5*time.Second, func() { _ = unix.Kill(child, unix.SIGKILL) }).Stop()
	var status unix.WaitStatus
	_, err := unix.Wait4(child, &status, unix.WALL, nil)
	for errors.Is(err, unix.EINTR) {
		_, err = unix.Wait4(child, &status, unix.WALL, nil)
	}
	if err != nil || status != 0 {
		return &Obstacle{"a seccomp filter forbids perf_event_open", allowInFilter}
	}
	return nil
}

// forkTrial starts a copy of this thread alone, which costs a tenth as much as starting the program again.
// The copy has no Go runtime to rely on, so it makes nothing but raw system calls.
//
//go:nosplit
//go:norace
func forkTrial() (child int, failure syscall.Errno) {
	allSignals := ^uint64(0)
	pid, _, failure := syscall.RawSyscall(unix.SYS_CLONE, 0, 0, 0) // with no signal at its end
	if pid != 0 || failure != 0 {
		return int(pid), failure
	}
	// A filter's SIGSYS then kills the copy without running Go's handler, and leaves no core file.
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_BLOCK, uintptr(unsafe.Pointer(&allSignals)), 0, 8, 0, 0)
	_, _, _ = syscall.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0, 0)
	_, _, _ = syscall.RawSyscall(unix.SYS_PERF_EVENT_OPEN, 0, 0, 0) // a filter judges it before the kernel refuses it
	for {
		_, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, 0, 0, 0)
	}
}

// policy is what the kernel says of its own rules.
type policy struct {
	// paranoid is kernel.perf_event_paranoid, and filtered says that this process is under a seccomp filter.
	paranoid int
	filtered bool
}

func readPolicy() (p policy) {
	// What cannot be read counts as no restriction.
	setting, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	status, _ := os.ReadFile("/proc/self/status")
	p.paranoid, _ = strconv.Atoi(strings.TrimSpace(string(setting)))
	p.filtered = strings.Contains(string(status), "\nSeccomp:\t2")
	return p
}

// explain takes an error of openBuffer.
func (p policy) explain(err error) *Obstacle {
	call, _ := errors.AsType[*os.SyscallError](err)
	denied := errors.Is(err, os.ErrPermission)
	switch {
	case denied && call.Syscall == "mmap":
		return &Obstacle{"the user's limit on locked memory is used up", "raise ulimit -l or kernel.perf_event_mlock_kb"}
	case denied && p.paranoid > 2:
		return &Obstacle{fmt.Sprintf("kernel.perf_event_paranoid is %d", p.paranoid), "ask an administrator to set it to 2"}
	case p.filtered && (errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS)):
		return &Obstacle{"a seccomp filter forbids perf_event_open", allowInFilter}
	case denied:
		return &Obstacle{
			fmt.Sprintf("the kernel denies access to the process (%v)", err),
			"check that the program is not set-user-ID, and that no seccomp filter or security module forbids perf events",
		}
	}
	return &Obstacle{fmt.Sprintf("the kernel offers no perf events here (%v)", err), "use a kernel that was built with CONFIG_PERF_EVENTS"}
}
