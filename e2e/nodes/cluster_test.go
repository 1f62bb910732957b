package nodes

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

// The test's own process is the head node, at .1 of two networks. Nothing leads out of them.
const (
	interconnect = "192.0.2"    // MPI's
	uplink       = "198.51.100" // to the gateway
)

var networks = map[string]string{"interconnect": interconnect, "uplink": uplink}

// isolated runs the calling test again in namespaces of its own, and is true only in that run. The
// kernel ends its processes and networks with it.
func isolated(t *testing.T) bool {
	t.Helper()
	if os.Getenv("OMPTEL_TEST_ISOLATED") != "" {
		return true
	}
	for _, variable := range []string{"OMPTEL_TEST_JAEGER", "OMPTEL_TEST_COLLECTOR"} {
		if os.Getenv(variable) == "" {
			testkit.Missing(t, "%s is not set: run `make test-backends`", variable)
		}
	}
	unshare := func(command ...string) *exec.Cmd {
		// The shell is the namespace's init, and collects the sidecars.
		flags := []string{"--net", "--pid", "--kill-child", "--mount-proc", "sh", "-c", `"$@"; exit`, "sh"}
		if os.Geteuid() != 0 {
			flags = append([]string{"--map-root-user"}, flags...)
		}
		return exec.CommandContext(t.Context(), testkit.Need(t, "unshare"), append(flags, command...)...)
	}
	if output, err := unshare(testkit.Need(t, "ip"), "link", "add", "trial", "type", "veth").CombinedOutput(); err != nil {
		testkit.Missing(t, "cannot make network namespaces: %s", output)
	}
	again := unshare(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), "OMPTEL_TEST_ISOLATED=1")
	output, err := again.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("%v\n%s", err, output)
	case !strings.Contains(string(output), "--- PASS: "+t.Name()):
		testkit.Missing(t, "%s", output)
	}
	t.Logf("%s", output)
	return false
}

func ip(t *testing.T, format string, args ...any) {
	t.Helper()
	testkit.Command(t, "ip", strings.Fields(fmt.Sprintf(format, args...))...).MustRun()
}

// cluster is a set of nodes, each with its own host name, network stack and environment.
type cluster struct {
	t *testing.T
	// dir has a script for each node, named by its address, that runs a command there.
	dir       string
	addresses []string
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t, dir: t.TempDir()}
	ip(t, "link set lo up")
	for bridge, network := range networks {
		ip(t, "link add %s up type bridge", bridge)
		ip(t, "address add %s.1/24 dev %s", network, bridge)
	}
	c.writeScript("remote-shell", `node=$1; shift; exec "${0%/*}/$node" sh -c "$*"`)
	return c
}

func (c *cluster) writeScript(name, text string) string {
	path := filepath.Join(c.dir, name)
	testkit.Must(c.t, os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o755))
	return path
}

func (c *cluster) addNode(name, environment string) {
	t := c.t
	holder := testkit.Command(t, "unshare", "--net", "--uts", "sh", "-c", "hostname "+name+" && echo up && exec sleep 600").Start()
	holder.WaitForOutput("up")
	number := 2 + len(c.addresses)
	address := fmt.Sprintf("%s.%d", interconnect, number)
	c.addresses = append(c.addresses, address)
	enter := c.writeScript(address, fmt.Sprintf(`%s exec nsenter --target %d --net --uts "$@"`, environment, holder.PID))

	setup := "ip link set lo up"
	for bridge, network := range networks {
		ip(t, "link add %s%d up master %[1]s type veth peer name %[1]s netns %[3]d", bridge, number, holder.PID)
		setup += fmt.Sprintf(" && ip address add %s.%d/24 dev %s && ip link set %[3]s up", network, number, bridge)
	}
	testkit.Command(t, enter, "sh", "-c", setup).MustRun()
}

// launch prepares an Open MPI job whose ranks talk over the interconnect alone.
func (c *cluster) launch(ranksPerNode int, command ...string) *testkit.Cmd {
	slots := ":" + strconv.Itoa(ranksPerNode)
	mpi := testkit.OpenMPI4
	args := []string{mpi.Tool(c.t, "mpiexec"), "--allow-run-as-root", "--bind-to", "none", "--host", strings.Join(c.addresses, slots+",") + slots}
	for name, value := range map[string]string{
		"plm_rsh_agent": c.dir + "/remote-shell", "pml": "ob1", "btl": "self,tcp", "mpi_yield_when_idle": "1",
		"btl_tcp_if_include": "interconnect", "oob_tcp_if_include": "interconnect",
	} {
		args = append(args, "--mca", name, value)
	}
	return mpi.Command(c.t, append(args, command...)...)
}
