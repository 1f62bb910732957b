package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// mark is an environment variable that only this test's processes inherit. Sidecars are found by
// the mark, because a sidecar is not the program's child and leaves the program's process group.
func mark(t testing.TB) string {
	return fmt.Sprintf("TESTKIT_TEST=%d-%s", os.Getpid(), t.Name())
}

// Sidecars returns the ids of the running sidecars of all programs that this test has started.
func Sidecars(t testing.TB) (pids []int) {
	folders, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, folder := range folders {
		// The files of a process that has ended are empty or gone.
		if command, _ := os.ReadFile(folder + "/cmdline"); !strings.Contains(string(command), "\x00export\x00") {
			continue
		}
		if environment, _ := os.ReadFile(folder + "/environ"); strings.Contains(string(environment), mark(t)+"\x00") {
			pid, _ := strconv.Atoi(filepath.Base(folder))
			pids = append(pids, pid)
		}
	}
	return pids
}

// WaitForSidecars waits until this test's sidecars have ended. They go on writing after a job is killed.
func WaitForSidecars(t testing.TB) {
	t.Helper()
	Eventually(t, "the sidecars to end", func() bool { return len(Sidecars(t)) == 0 })
}

// killSidecars must come before a test's folders are removed, or a sidecar would restore its trace file.
func killSidecars(t testing.TB) {
	t.Helper()
	for _, pid := range Sidecars(t) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended just now
	}
	WaitForSidecars(t)
}
