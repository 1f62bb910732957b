package packaging

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/omptel/omptel/testkit"
)

// The other tests cover the optimized build, which takes three times as long.
const quickly = "CFLAGS=-O0 -g1"

// This test builds what is committed, so it also finds a file that was left out of git.
func TestFromAGitURL(t *testing.T) {
	if _, err := os.Stat(filepath.Join(testkit.Root(t), ".git")); err != nil {
		t.Skip("the source is not a git checkout")
	}
	t.Parallel()
	testkit.Clang(t)
	work := t.TempDir()
	checkout, prefix, dist := filepath.Join(work, "check out"), filepath.Join(work, "it's a prefix"), filepath.Join(work, "tar balls")
	run(t, work, "git", "clone", "--quiet", "--depth=1", "file://"+testkit.Root(t), checkout)
	commit := strings.TrimSpace(run(t, checkout, "git", "describe", "--tags", "--always"))

	t.Run("make demo", func(t *testing.T) { checkDemo(t, checkout) })

	run(t, checkout, "make", "install", "dist", quickly, "PREFIX="+prefix, "DIST="+dist, "FORMATS=tar")
	if changes := run(t, checkout, "git", "status", "--porcelain"); changes != "" {
		t.Errorf("building changed the checkout:\n%s", changes)
	}
	testkit.Must(t, os.RemoveAll(checkout))

	for name, prefix := range map[string]string{"installed": prefix, "unpacked": unpack(t, dist)} {
		t.Run(name, func(t *testing.T) {
			checkTraces(t, prefix)
			if version := testkit.Command(t, command(prefix), "version").MustRun().Stdout; !strings.Contains(version, commit) {
				t.Errorf("omptel version prints %q, want %s in it", version, commit)
			}
			for _, file := range []string{"include/omptel.h", "share/modulefiles/omptel", "share/doc/omptel/docs/site.md", "share/doc/omptel/deploy/jaeger/compose.yaml"} {
				if _, err := os.Stat(filepath.Join(prefix, file)); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

// checkDemo runs the demo without an endpoint and then with one.
func checkDemo(t *testing.T, checkout string) {
	trace, page := filepath.Join(checkout, "build/demo/jacobi.jsonl"), filepath.Join(checkout, "build/demo/jacobi.html")
	output := run(t, checkout, "make", "demo", quickly, "OTEL_EXPORTER_OTLP_ENDPOINT=")
	if !strings.Contains(output, "jacobi.c:") || !strings.HasSuffix(output, page+"\n") {
		t.Errorf("the demo does not end with a summary and the report's path:\n%s", output)
	}
	if _, err := os.Stat(page); err != nil {
		t.Error(err)
	}
	first := testkit.ReadFiles(t, trace).Totals()
	if got := first["target"].Count; got != 105 {
		t.Errorf("the demo's trace has %d target regions, want 100 sweeps and 5 checks", got)
	}

	receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	run(t, checkout, append([]string{"make", "demo", quickly}, receiver.Env(testkit.GRPC)...)...)
	if diff := cmp.Diff(first, testkit.ReadFiles(t, trace).Totals()); diff != "" {
		t.Errorf("the second demo's file (-first +second):\n%s", diff)
	}
	if diff := cmp.Diff(first, receiver.Totals()); diff != "" {
		t.Errorf("the second demo sent (-file +sent):\n%s", diff)
	}
}

// checkTraces traces Jacobi with a prefix's library alone, and through its `omptel run`.
func checkTraces(t *testing.T, prefix string) {
	t.Helper()
	jacobi := testkit.Compile(t, filepath.Join(testkit.Root(t), "examples/jacobi/jacobi.c"))
	for way, cmd := range map[string]*testkit.Cmd{
		"OMP_TOOL_LIBRARIES": testkit.Command(t, jacobi, "16", "10").Env("OMP_TOOL_LIBRARIES=" + library(prefix)),
		"omptel run":         testkit.Command(t, command(prefix), "run", "--", jacobi, "16", "10").Env("LD_LIBRARY_PATH"),
	} {
		receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
		result := cmd.To(receiver).MustRun()
		testkit.CheckRules(t, receiver.Spans(), testkit.Rules{})
		if got := receiver.Totals()["target"].Count; got != 11 || result.Stderr != "" {
			t.Errorf("%s: %d target regions, want 10 sweeps and a check, and no notice: %v", way, got, result)
		}
	}
}
