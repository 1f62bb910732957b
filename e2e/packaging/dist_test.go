package packaging

import (
	"debug/buildinfo"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

func TestPackages(t *testing.T) {
	t.Parallel()
	build, dist := filepath.Join(t.TempDir(), "build"), t.TempDir()
	testkit.Must(t, os.Symlink(testkit.Prefix(t), build))
	run(t, testkit.Root(t), "make", "dist", "--old-file=build", "BUILD="+build, "DIST="+dist, "VERSION=v1.2.0-rc1-3-gabc")
	if tarballs, _ := filepath.Glob(dist + "/omptel-v1.2.0-rc1-3-gabc-linux-*.tar.gz"); len(tarballs) != 1 {
		t.Errorf("the tarballs are %q", tarballs)
	}

	t.Run("deb", func(t *testing.T) {
		mpi := testkit.OpenMPI4
		receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
		testkit.Need(t, lmodCommand)
		if result := testkit.Command(t, "unshare", "--mount", "mount", "-t", "tmpfs", "none", t.TempDir()).Run(); result.ExitCode != 0 {
			testkit.Missing(t, "installing in a mount namespace needs root: %s", result.Stderr)
		}
		script := filepath.Join(testkit.Root(t), "e2e/packaging/testdata/install-deb")
		args := []string{"--mount", script, dist + "/omptel_1.2.0~rc1+3.gabc-1_amd64.deb", receiver.Endpoint(testkit.GRPC)}
		result := testkit.Command(t, "unshare", append(args, ringJob(t, mpi)...)...).Env(mpi.Env(t)...).Env("LD_LIBRARY_PATH").MustRun()
		checkRing(t, result, receiver)
	})

	t.Run("rpm", func(t *testing.T) {
		root := t.TempDir()
		if os.Geteuid() != 0 {
			testkit.Missing(t, "rpm --root needs root")
		}
		rpm := func(args ...string) string {
			return run(t, root, append([]string{"rpm", "--root", root, "--dbpath", "/rpmdb"}, args...)...)
		}
		rpm("--install", "--nodeps", dist+"/omptel-1.2.0~rc1+3.gabc-1.x86_64.rpm")
		checkTraces(t, root+"/usr/lib/omptel")
		if got := rpm("--query", "--configfiles", "omptel") + rpm("--query", "--requires", "omptel"); !strings.HasPrefix(got, "/etc/omptel/site.env\nglibc >= 2.") {
			t.Errorf("its configuration files and requirements:\n%s", got)
		}
		module, err := os.Readlink(root + "/usr/share/modulefiles/omptel")
		testkit.Must(t, err)
		_, err = os.Stat(root + module)
		testkit.Must(t, err)
	})
}

func TestEveryLinkedWorkHasItsLicense(t *testing.T) {
	text, err := os.ReadFile(testkit.Prefix(t) + "/share/doc/omptel/third-party-licenses.txt")
	testkit.Must(t, err)
	info, err := buildinfo.ReadFile(testkit.Omptel(t))
	testkit.Must(t, err)
	wanted := []string{"== " + info.GoVersion, "The Go Authors", "Chart.js Contributors", "Yann Collet"}
	for _, module := range info.Deps {
		wanted = append(wanted, "== "+module.Path+" "+module.Version)
	}
	for _, want := range wanted {
		if !strings.Contains(string(text), want) {
			t.Errorf("the licences lack %q", want)
		}
	}
}
