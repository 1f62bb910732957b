package harmless_test

import (
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

// run prepares `omptel run` with a receiver of its own.
func run(t *testing.T, words ...string) (*testkit.Cmd, *testkit.Receiver) {
	t.Helper()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	return testkit.Command(t, testkit.Omptel(t), append([]string{"run"}, words...)...).To(collector), collector
}

func TestThreadSanitizerKeepsArcher(t *testing.T) {
	t.Parallel()
	const options = "TSAN_OPTIONS=ignore_noninstrumented_modules=1 symbolize=0 atexit_sleep_ms=0"
	program := testkit.Build{
		Compiler: testkit.Clang(t), Source: "testdata/barrier.c", Flags: []string{"-O1", "-g", "-fopenmp", "-fsanitize=thread"},
	}.Compile(t)

	cmd, collector := run(t, "--", program)
	if result := cmd.Env(options).MustRun(); result.Stdout != "4 turns\n" || result.Stderr != "" {
		t.Errorf("a program with no race gave %v", result)
	}
	collector.Spans().Operation("parallel").Only(t)

	cmd, _ = run(t, "--", program, "race")
	if result := cmd.Env(options).Run(); !strings.Contains(result.Stderr, "data race") {
		t.Errorf("a real race was missed: %v", result)
	}
}

func TestAScriptMaySetAddressSanitizersOptions(t *testing.T) {
	t.Parallel()
	program := testkit.Build{Compiler: "gcc", Source: "testdata/overflow.c", Flags: []string{"-fsanitize=address"}}.Compile(t)
	const script = `export ASAN_OPTIONS=detect_leaks=0:symbolize=0:exitcode=7; "$0"; echo $?; "$0" overflow; echo $?`
	cmd, _ := run(t, "--", "sh", "-c", script, program)
	if result := cmd.MustRun(); result.Stdout != "0\n7\n" || !strings.Contains(result.Stderr, "heap-buffer-overflow") {
		t.Errorf("want a clean run, and then the sanitizer's report with the script's exit code; got %v", result)
	}
}
