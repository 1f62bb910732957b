package sampling

// This file says whether the kernel allows sampling, and if it does not, why.

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// TrialCommand is the argument with which this program must call Trial and end.
const TrialCommand = "try-sampling"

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

// Trial makes the system call, in a process that may be killed for it.
func Trial() {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // no core file
	_, _ = unix.PerfEventOpen(nil, 0, -1, -1, 0)     // a filter judges it before the kernel refuses it
}

// deadlyFilter has a child try the system call first, because a seccomp filter may kill whoever makes it.
// Those of systemd do so by default.
func deadlyFilter() *Obstacle {
	if !readPolicy().filtered {
		return nil
	}
	trial := exec.Command("/proc/self/exe", TrialCommand)
	if err := trial.Start(); err != nil {
		return &Obstacle{"a seccomp filter is in force, and no process could be started to try it", "raise the limit on processes (ulimit -u)"}
	}
	defer limitTrial(trial.Process).Stop()
	if trial.Wait() != nil {
		return &Obstacle{"a seccomp filter forbids perf_event_open", allowInFilter}
	}
	return nil
}

// limitTrial is for a filter that kills only the calling thread, and so leaves the rest of the child behind.
func limitTrial(child *os.Process) *time.Timer {
	return time.AfterFunc(5*time.Second, func() { _ = child.Kill() })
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
