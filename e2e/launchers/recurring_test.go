package launchers

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// ranksOfRuns reports on a folder, and gives the ranks of each run's processes.
func ranksOfRuns(t *testing.T, dir string) (runs []string) {
	t.Helper()
	var report struct {
		Runs []struct{ Processes []struct{ Rank int } }
	}
	result := testkit.Command(t, testkit.Omptel(t), "report", "--format", "json", dir).MustRun()
	testkit.Must(t, json.Unmarshal([]byte(result.Stdout), &report))
	for _, run := range report.Runs {
		runs = append(runs, fmt.Sprint(run.Processes))
	}
	return runs
}

func TestMPICHLaunchesAcrossNodesOnOnePortAreTwoRuns(t *testing.T) {
	t.Parallel()
	mpi, dir := testkit.MPICH4, t.TempDir()
	program := testkit.Compile(t, rank)
	port := strconv.Itoa(freePort(t))
	// Each host name gets a proxy of its own, as a node does. Each rank runs the program twice.
	words := append(mpi.Launcher(t, ranks), "sh", "-c", `"$PROGRAM"; "$PROGRAM"; true`)
	words[slices.Index(words, "-hosts")+1] = "127.0.0.1,localhost"
	for range 2 {
		mpi.Command(t, words...).In(dir).Traced().Env("OMPTEL_FILE=t.jsonl", "PROGRAM="+program, "MPIEXEC_PORT_RANGE="+port+":"+port).MustRun()
	}
	all := testkit.ReadFiles(t, filepath.Join(dir, "t.0.jsonl"))
	expect.Equal(t, "the launches' run ids", all[0].Resource.Text("omptel.run.id"), all[len(all)-1].Resource.Text("omptel.run.id"))
	expect.Equal(t, "runs", ranksOfRuns(t, dir), []string{"[{0} {0} {1} {1}]", "[{0} {0} {1} {1}]"})
}

// In containers, each mpirun of Open MPI 5 can have the same host name and process id.
func TestOpenMPILaunchesWithOneNamespaceAreSeparateRuns(t *testing.T) {
	t.Parallel()
	program, dir := testkit.Compile(t, rank), t.TempDir()
	launch := func(name string, env ...string) {
		for number := range ranks {
			testkit.Command(t, program).In(dir).Traced().Env(env...).Env("OMPTEL_FILE="+name+".jsonl", "PMIX_NAMESPACE=prterun-box-1@1",
				"OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_LOCAL_SIZE=1", fmt.Sprint("OMPI_COMM_WORLD_RANK=", number)).MustRun()
		}
	}
	launch("c")
	launch("a")
	launch("b")
	expect.Equal(t, "runs", ranksOfRuns(t, dir), []string{"[{0} {1}]", "[{0} {1}]", "[{0} {1}]"})

	testkit.Must(t, os.RemoveAll(dir))
	testkit.Must(t, os.Mkdir(dir, 0o700))
	launch("a", "OMPTEL_RUN_ID=joined")
	launch("b", "OMPTEL_RUN_ID=joined")
	expect.Equal(t, "runs that the user has joined", ranksOfRuns(t, dir), []string{"[{0} {0} {1} {1}]"})
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
