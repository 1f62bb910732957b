package cupti_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

func headers(t *testing.T, cuda string) string {
	t.Helper()
	folder := os.Getenv("OMPTEL_TEST_CUPTI" + cuda)
	if folder == "" {
		testkit.Missing(t, `OMPTEL_TEST_CUPTI%s is not set; run eval "$(scripts/conda-tools)"`, cuda)
	}
	return folder
}

// rig is an installation of omptel on a machine that has the double.
type rig struct {
	lib, driver, cupti   string
	workloads, scenarios string
}

// makes holds the one run of make for each CUDA.
var makes sync.Map

// newRig builds omptel's library with the headers of one CUDA, and the double with another's.
func newRig(t *testing.T, builtWith, runsWith string) rig {
	t.Helper()
	build := filepath.Join(".cache", "cupti-"+builtWith)
	products := []string{build + "/lib/libomptel-cupti.so", build + "/lib/omptel-cupti-probe"}
	maker := exec.Command("make", append(products, "BUILD="+build, "CUPTI_INCLUDE="+headers(t, builtWith))...)
	maker.Dir = testkit.Root(t)
	once, _ := makes.LoadOrStore(builtWith, sync.OnceValues(maker.CombinedOutput))
	if output, err := once.(func() ([]byte, error))(); err != nil {
		t.Fatalf("%v: %v\n%s", maker, err, output)
	}
	r := rig{
		lib:       install(t, filepath.Join(maker.Dir, products[0]), filepath.Join(maker.Dir, products[1])),
		workloads: testkit.Compile(t, "testdata/workloads.c"),
		scenarios: testkit.Compile(t, "testdata/scenarios.c"),
	}
	double := func(source, name string, flags ...string) string {
		return testkit.Build{Compiler: "cc", Source: "testdata/double/" + source, Output: name, Flags: append([]string{
			"-O1", "-g", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-pthread", "-Wl,-z,nodelete", "-Wl,-soname," + name,
			"-isystem", headers(t, runsWith), "-I" + filepath.Join(maker.Dir, "shim/ompt"),
		}, flags...)}.Compile(t)
	}
	r.driver = double("driver.c", "libcuda.so.1", "-ldl")
	r.cupti = double("cupti.c", "libcupti.so."+runsWith, r.driver)
	return r
}

// install makes a prefix of the core under test and these files, and returns its lib folder.
func install(t *testing.T, files ...string) string {
	t.Helper()
	prefix := t.TempDir()
	testkit.Must(t, os.Symlink(filepath.Dir(testkit.Omptel(t)), filepath.Join(prefix, "bin")))
	lib := filepath.Join(prefix, "lib")
	testkit.Must(t, os.Mkdir(lib, 0o755))
	// Another process copies them: a file that this one had open for writing might not be runnable.
	testkit.Must(t, exec.Command("cp", slices.Concat(files, []string{testkit.Library(t), lib})...).Run())
	return lib
}

func (r rig) libraryPath(t *testing.T) string {
	t.Helper()
	folders := []string{testkit.RuntimeDir(t), filepath.Dir(r.driver)}
	if r.cupti != "" {
		folders = append(folders, filepath.Dir(r.cupti))
	}
	return strings.Join(folders, ":")
}

func (r rig) tracing(t *testing.T) []string {
	t.Helper()
	return []string{
		"OMP_TOOL_LIBRARIES=" + r.driver, "DOUBLE_TOOL=" + filepath.Join(r.lib, "libomptel.so"),
		"LD_LIBRARY_PATH=" + r.libraryPath(t), "DOUBLE_LEDGER=ledger",
	}
}

// run is a traced run that ended well and kept the trace rules.
type run struct {
	testkit.Result
	spans testkit.Spans
}

func trace(t *testing.T, command *testkit.Cmd) run {
	t.Helper()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	result := command.To(collector).MustRun()
	testkit.CheckRules(t, collector.Spans(), testkit.Rules{})
	return run{result, collector.Spans()}
}

// trace runs a program with the words of arguments.
func (r rig) trace(t *testing.T, program, arguments string, env ...string) run {
	t.Helper()
	return trace(t, testkit.Command(t, program, strings.Fields(arguments)...).Env(r.tracing(t)...).Env(env...))
}

// ledger sums up the device's work.
type ledger struct{ kernels, kernelNanos, copies, copyNanos, copyBytes int64 }

func nanos(all testkit.Spans) (sum int64) {
	for _, s := range all {
		if s.Attributes.Has(spans.KeyFoldedCount) {
			sum += s.Attributes.Int(spans.KeyFoldedDuration)
		} else {
			sum += s.End - s.Start
		}
	}
	return sum
}

// checkSums holds the spans against what the double says that it did, to the nanosecond.
func (r run) checkSums(t *testing.T) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(r.Dir, "ledger"))
	testkit.Must(t, err)
	var want ledger
	_, err = fmt.Sscan(string(text), &want.kernels, &want.kernelNanos, &want.copies, &want.copyNanos, &want.copyBytes)
	testkit.Must(t, err)
	totals := r.spans.Totals()
	got := ledger{
		totals["kernel"].Count, nanos(r.spans.Operation("kernel")),
		totals["device_copy"].Count, nanos(r.spans.Operation("device_copy")), totals["device_copy"].Bytes,
	}
	if got != want || want == (ledger{}) {
		t.Errorf("the spans add up to %+v, and the device did %+v", got, want)
	}
}

// checkNotices wants one line for each text, in any order.
func (r run) checkNotices(t *testing.T, texts ...string) {
	t.Helper()
	lacks := func(text string) bool { return !strings.Contains(r.Stderr, text) }
	if len(r.Notices()) != len(texts) || slices.ContainsFunc(texts, lacks) {
		t.Errorf("want a line for each of %q, got:\n%s", texts, r.Stderr)
	}
}

func (r run) lost(t *testing.T, cause string) int64 {
	t.Helper()
	return r.spans.Role(spans.RoleProcess).Only(t).Attributes.Int(spans.KeyLostPrefix + cause)
}
