package packaging

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

func TestJacobiSolvesThePlate(t *testing.T) {
	jacobi := testkit.Compile(t, filepath.Join(testkit.Root(t), "examples/jacobi/jacobi.c"))
	// The cell below the middle of a 5 x 5 plate's hot edge, in exact arithmetic. An odd and an even
	// number of sweeps end in different grids.
	for sweeps, want := range map[string]string{"1": "25.0000", "2": "37.5000", "3": "42.1875", "100000": "52.6786"} {
		if got := testkit.Command(t, jacobi, "5", sweeps).MustRun().Stdout; !strings.Contains(got, want+" degrees") {
			t.Errorf("after %s sweeps: %q, want %s degrees", sweeps, got, want)
		}
	}
	if result := testkit.Command(t, jacobi, "5x").Run(); result.ExitCode != 2 || !strings.HasPrefix(result.Stderr, "usage:") {
		t.Errorf("a bad size: %v", result)
	}
}

func TestDevicesUsesEveryDevice(t *testing.T) {
	out := t.TempDir()
	run(t, filepath.Join(testkit.Root(t), "examples"), "make", "devices", "OUT="+out, "CC="+testkit.Clang(t))
	spans, _ := testkit.Trace(t, filepath.Join(out, "devices"))
	for device := range 4 {
		if regions := spans.Operation("target").With("omp.device.num", device).With("omp.nowait", true); len(regions) != 5 {
			t.Errorf("device %d has these nowait regions, want 5:\n%v", device, regions)
		}
	}
}
