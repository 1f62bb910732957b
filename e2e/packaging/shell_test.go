package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/omptel/omptel/testkit"
)

// run runs a build tool with the user's whole environment, which Go needs, and returns its output.
func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testkit.Need(t, command[0]), command[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, output)
	}
	return string(output)
}

func onlyEntry(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	testkit.Must(t, err)
	if len(entries) != 1 {
		t.Fatalf("%s holds %v, want one entry", dir, entries)
	}
	return filepath.Join(dir, entries[0].Name())
}

// unpack unpacks the one tarball in dist into a path with a space, and returns the prefix.
func unpack(t *testing.T, dist string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "un packed")
	testkit.Must(t, os.Mkdir(dir, 0o755))
	run(t, dir, "tar", "-xzf", onlyEntry(t, dist))
	return onlyEntry(t, dir)
}

// fromConda returns the value of a variable that scripts/conda-tools sets.
func fromConda(t *testing.T, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		testkit.Missing(t, `%s is not set: eval "$(scripts/conda-tools)" fetches it from conda-forge`, variable)
	}
	return value
}
