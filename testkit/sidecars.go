package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// mark is a variable that only the processes of this test inherit. It is the way to find
// sidecars, which are nobody's children and leave the process group.
func (p *Process) mark() string {
	return fmt.Sprintf("TESTKIT_TEST=%d-%s", os.Getpid(), p.cmd.t.Name())
}

// Sidecars returns the ids of the running sidecars of all programs that this test has started.
func (p *Process) Sidecars() (pids []int) {
	folders, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, folder := range folders {
		// A process that has ended gives no text.
		if command, _ := os.ReadFile(folder + "/cmdline"); !strings.Contains(string(command), "\x00export\x00") {
			continue
		}
		if environment, _ := os.ReadFile(folder + "/environ"); strings.Contains(string(environment), p.mark()+"\x00") {
			pid, _ := strconv.Atoi(filepath.Base(folder))
			pids = append(pids, pid)
		}
	}
	return pids
}

// WaitForSidecars is for reading all that a killed job leaves behind, since its sidecars outlive it.
func (p *Process) WaitForSidecars() {
	p.cmd.t.Helper()
	Eventually(p.cmd.t, "the sidecars to end", func() bool { return len(p.Sidecars()) == 0 })
}

// killSidecars lets a test remove its folders. A sidecar would write a removed trace file again.
func (p *Process) killSidecars() {
	p.cmd.t.Helper()
	for _, pid := range p.Sidecars() {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended just now
	}
	p.WaitForSidecars()
}
