package devicetrace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

// linkedWithDouble builds a program as AMD's compiler would: with a runtime that traces devices.
func linkedWithDouble(t *testing.T, source string) string {
	t.Helper()
	return testkit.Compile(t, source, "-Wl,--no-as-needed", double(t))
}

func TestDoctorNamesTheSource(t *testing.T) {
	t.Parallel()
	const source = "../cupti/testdata/workloads.c"
	for program, want := range map[string]string{
		linkedWithDouble(t, source): "from OMPT's device tracing, which " + double(t) + " offers",
		testkit.Compile(t, source):  "no OpenMP runtime that has device tracing",
	} {
		output := testkit.Command(t, testkit.Omptel(t), "doctor", program).Env("OMPTEL_FILE=trace.jsonl").Run().Stdout
		if _, err := os.Stat("/dev/nvidiactl"); err == nil {
			t.Skip("this machine has an NVIDIA driver")
		}
		if !strings.Contains(strings.Join(strings.Fields(output), " "), want) {
			t.Errorf("want %q, got:\n%s", want, output)
		}
	}
}

func TestTheGPUCheckPassesAndFailsInOneFile(t *testing.T) {
	t.Parallel()
	checker := filepath.Join(testkit.CacheDir(t, "test-programs", "gpu-check"), "check")
	if output, err := exec.Command("go", "test", "-c", "-o", checker, "../cupti").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	prefix := t.TempDir()
	folder := filepath.Join(prefix, "gpu-check")
	testkit.Must(t, os.Mkdir(folder, 0o755))
	for link, target := range map[string]string{
		"bin": filepath.Dir(testkit.Omptel(t)), "lib": filepath.Dir(testkit.Library(t)), "gpu-check/run": absolute(t, "../cupti/gpu-check"),
		"gpu-check/check": checker, "gpu-check/workloads": linkedWithDouble(t, "../cupti/testdata/workloads.c"),
	} {
		testkit.Must(t, os.Symlink(target, filepath.Join(prefix, link)))
	}
	check := func(verdict string) {
		result := testkit.Command(t, filepath.Join(folder, "run"), "-test.skip", "TestOnGPU/overhead").Run()
		packed := func(name string) string {
			return testkit.Command(t, "tar", "-xzOf", filepath.Join(result.Dir, "omptel-gpu-check.tar.gz"), "./"+name).MustRun().Stdout
		}
		passes := verdict == "PASS"
		if (result.ExitCode == 0) != passes || !strings.Contains(packed("check.txt"), "--- "+verdict+": TestOnGPU/threads") ||
			strings.Contains(packed("copies.jsonl"), "device_copy") != passes || !strings.Contains(packed("system.txt"), "device tracing") {
			t.Errorf("want %s, got %v\n%s", verdict, result, packed("system.txt"))
		}
	}
	check("PASS")
	testkit.Must(t, os.Remove(filepath.Join(folder, "workloads")))
	testkit.Must(t, os.Symlink(testkit.Compile(t, "../cupti/testdata/workloads.c"), filepath.Join(folder, "workloads")))
	check("FAIL")
}
