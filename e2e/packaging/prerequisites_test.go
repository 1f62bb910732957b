package packaging

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

// installPackages runs scripts/install-packages as a user other than root. It sees the real package
// database, an apt-get that only prints its arguments, and a sudo with the given body.
func installPackages(t *testing.T, sudo string, packages ...string) testkit.Result {
	t.Helper()
	// t.TempDir is closed to other users.
	bin, err := os.MkdirTemp("", "omptel-packages")
	testkit.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(bin) })
	testkit.Must(t, os.Chmod(bin, 0o755))

	for _, tool := range []string{"bash", "env", "true", "dpkg-query"} {
		testkit.Must(t, os.Symlink(testkit.Need(t, tool), filepath.Join(bin, tool)))
	}
	script, err := os.ReadFile(filepath.Join(testkit.Root(t), "scripts/install-packages"))
	testkit.Must(t, err)
	for name, text := range map[string]string{
		"install-packages": string(script),
		"apt-get":          "#!/bin/sh\necho \"ran apt-get $*\"\n",
		"sudo":             "#!/bin/sh\n" + sudo + "\n",
	} {
		testkit.Must(t, os.WriteFile(filepath.Join(bin, name), []byte(text), 0o755))
	}

	command := append([]string{"env", "PATH=" + bin, "install-packages"}, packages...)
	if os.Geteuid() == 0 {
		command = append([]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}, command...)
	}
	return testkit.Command(t, testkit.Need(t, command[0]), command[1:]...).In(bin).Run()
}

const (
	sudoRefuses = "exit 1"
	sudoAllows  = `[ "$1" != -n ] || shift; exec "$@"`
)

func TestMissingPackagesAreNamedWithoutRights(t *testing.T) {
	result := installPackages(t, sudoRefuses, "absent-a", "dpkg", "absent-b", "absent-a")
	want := "These Debian packages are missing, and installing them needs root:\n" +
		"    apt-get install --no-install-recommends absent-a absent-b\n"
	if result.ExitCode != 1 || result.Stderr != want {
		t.Errorf("got %v, want status 1 and:\n%s", result, want)
	}
}

func TestOnlyMissingPackagesAreInstalled(t *testing.T) {
	result := installPackages(t, sudoAllows, "dpkg", "absent-a")
	if result.ExitCode != 0 || !strings.HasPrefix(result.Stderr, "Installing the missing Debian packages: absent-a\n") ||
		!strings.HasSuffix(result.Stderr, " install --yes --no-remove --no-install-recommends absent-a\n") {
		t.Errorf("got %v, want it to announce and install absent-a alone", result)
	}
}

func TestInstalledPackagesNeedNoRights(t *testing.T) {
	if result := installPackages(t, sudoRefuses, "dpkg", "bash"); result.ExitCode != 0 || result.Stderr != "" {
		t.Errorf("got %v, want silence", result)
	}
}
