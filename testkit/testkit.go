// Package testkit compiles real offload programs, runs them traced, and receives their spans.
//
//	program := testkit.Compile(t, "testdata/saxpy.c")
//	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
//	result := testkit.Command(t, program).Traced().To(collector).Env("OMPTEL_RUN_ID=a").Run()
//	spans := collector.Spans()
//	testkit.CheckRules(t, spans, testkit.Rules{})
//
// Trace does all of that but the compiling in one call. These variables choose what is tested:
//
//	OMPTEL_TEST_PREFIX  the built prefix; by default build/ at the repository's root
//	OMPTEL_TEST_LLVM    19 (the default) or 22
//	OMPTEL_TEST_LLVM22  for 22, a folder with its include/omp.h and lib/libomp.so
//	CI                  if true, a missing tool fails a test that would be skipped
//
// The package serves omptel's tests and benchmarks. It is not a public API.
package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because it only matters when a test is about to fail.
const Patience = 3 * time.Minute

// Root returns the repository's root folder.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	Must(t, err)
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("no go.mod above the working directory")
	return ""
}

// Prefix returns the folder that holds the bin/, lib/ and include/ under test.
func Prefix(t testing.TB) string {
	t.Helper()
	if prefix := os.Getenv("OMPTEL_TEST_PREFIX"); prefix != "" {
		return prefix
	}
	return filepath.Join(Root(t), "build")
}

// Omptel returns the path of the built command.
func Omptel(t testing.TB) string {
	t.Helper()
	return built(t, "bin/omptel")
}

// Library returns the path of the built libomptel.so.
func Library(t testing.TB) string {
	t.Helper()
	return built(t, "lib/libomptel.so")
}

func built(t testing.TB, name string) string {
	t.Helper()
	// Looking at both halves makes `go test` forget a cached result when either is rebuilt.
	for _, half := range []string{"bin/omptel", "lib/libomptel.so"} {
		if _, err := os.Stat(filepath.Join(Prefix(t), half)); err != nil && half == name {
			t.Fatalf("%v: run `make build` first", err)
		}
	}
	return filepath.Join(Prefix(t), name)
}

// Need returns the path of a program on PATH, or ends the test as Missing does.
func Need(t testing.TB, tool string) string {
	t.Helper()
	path, err := exec.LookPath(tool)
	if err != nil {
		Missing(t, "%s is not installed", tool)
	}
	return path
}

// Missing skips a test for which this machine lacks something, or fails it if CI is true.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Eventually waits until done returns true, and fails the test if Patience runs out first.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	// A look may be costly, so they grow rarer.
	for began := time.Now(); !done(); time.Sleep(min(5*time.Millisecond+time.Since(began)/8, 250*time.Millisecond)) {
		if time.Since(began) > Patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Trace runs a program traced with the given NAME=value settings, requires that it succeeds and
// that its spans keep the default Rules, and returns them.
func Trace(t testing.TB, program string, env ...string) (Spans, Result) {
	t.Helper()
	collector := StartReceiver(t, ReceiverOptions{})
	result := Command(t, program).Traced().To(collector).Env(env...).MustRun()
	received := collector.Spans()
	CheckRules(t, received, Rules{})
	return received, result
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
