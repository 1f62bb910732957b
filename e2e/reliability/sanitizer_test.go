package reliability_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

// sanitizedLibrary builds libomptel.so with sanitizers, beside the sidecar under test.
func sanitizedLibrary(t *testing.T, name, flag string) string {
	t.Helper()
	build := filepath.Join(".cache", "sanitized-"+name)
	testkit.Command(t, "make", "library", "BUILD="+build, "CC="+testkit.Need(t, "clang-19"),
		"CFLAGS=-O1 -fno-sanitize-recover=all "+flag, "LDFLAGS=-Wl,-z,undefs").In(testkit.Root(t)).MustRun()
	prefix := filepath.Join(testkit.Root(t), build)
	testkit.Must(t, os.RemoveAll(filepath.Join(prefix, "bin")))
	testkit.Must(t, os.Symlink(filepath.Dir(testkit.Omptel(t)), filepath.Join(prefix, "bin")))
	return filepath.Join(prefix, "lib", "libomptel.so")
}

func hammer(t *testing.T, library, flag string) {
	t.Helper()
	program := testkit.Build{Compiler: "clang-19", Source: "testdata/hammer.c", Flags: []string{
		"-O1", "-g", flag, "-I" + filepath.Join(testkit.Prefix(t), "include"), "-iquote", filepath.Join(testkit.Root(t), "shim", "ompt"),
	}}.Compile(t)
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{CountOnly: true})
	// Either sanitizer makes the exit status other than 0 if it reports.
	testkit.Command(t, program, library).To(collector).MustRun()
	if totals := collector.Totals(); totals["target"].Count != 20_000 || totals["transfer_to_device"].Bytes != 160_000 {
		t.Errorf("want 20,000 regions that copy 8 bytes each, got %v", totals)
	}
}

func TestMatrixCleanUnderAddressAndUndefinedBehaviorSanitizers(t *testing.T) {
	t.Parallel()
	const flag = "-fsanitize=address,undefined"
	library := sanitizedLibrary(t, "address", flag)
	hammer(t, library, flag)

	// clang cannot link an offload program with the sanitizer's runtime, so that is preloaded.
	machine := strings.TrimSpace(testkit.Command(t, "uname", "-m").MustRun().Stdout)
	runtime := strings.TrimSpace(testkit.Command(t, "clang-19", "-print-file-name=libclang_rt.asan-"+machine+".so").MustRun().Stdout)
	program := testkit.Compile(t, "testdata/observes.c")
	for _, name := range []string{"timer", "wait", "fork", "close", "pause", "atexit"} {
		collector := startCollector(t)
		// The OpenMP runtime has leaks of its own; the run above looked for ours.
		result := testkit.Command(t, program, name).To(collector).
			Env("OMP_TOOL_LIBRARIES="+library, "LD_PRELOAD="+runtime, "ASAN_OPTIONS=detect_leaks=0").Run()
		if result.ExitCode != 3 || ownStderr(result) != "" {
			t.Errorf("%s: %v", name, result)
		}
		wantRegions(t, collector.Spans(), observations()[name])
	}
}

func TestMatrixRingsAreCleanUnderThreadSanitizer(t *testing.T) {
	t.Parallel()
	const flag = "-fsanitize=thread"
	hammer(t, sanitizedLibrary(t, "thread", flag), flag)
}
