package stacks

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

// withStandardABI installs omptel with the library for MPI 5's standard ABI, which the usual build
// has only where mpicc_abi is on PATH. It returns the path of the command.
func withStandardABI(t *testing.T, mpicc string) string {
	t.Helper()
	const build = ".cache/mpiabi"
	maker := testkit.Command(t, "make", "BUILD="+build, "MPICC="+mpicc, build+"/lib/libomptel-mpiabi.so").In(testkit.Root(t))
	maker.Timeout = 5 * testkit.Patience // it compiles every wrapper
	maker.MustRun()
	prefix := t.TempDir()
	testkit.Must(t, os.Mkdir(filepath.Join(prefix, "bin"), 0o755))
	testkit.Command(t, "cp", "-r", filepath.Dir(testkit.Library(t)), prefix).MustRun()
	testkit.Command(t, "cp", filepath.Join(testkit.Root(t), build, "lib/libomptel-mpiabi.so"), filepath.Join(prefix, "lib")).MustRun()
	testkit.Command(t, "cp", testkit.Omptel(t), filepath.Join(prefix, "bin")).MustRun()
	return filepath.Join(prefix, "bin/omptel")
}

func TestAProgramWithTheStandardABIOfMPI(t *testing.T) {
	t.Parallel()
	mpi := testkit.MPICH5
	build := mpi.Build(t, "../mpi/testdata/ring.c")
	build.Compiler = mpi.Tool(t, "mpicc_abi")
	omptel, program := withStandardABI(t, build.Compiler), build.Compile(t)
	// Behind a script, the libraries for all MPIs are preloaded.
	for _, command := range [][]string{{program}, {"sh", script(t, program)}} {
		collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
		result := mpi.Launch(t, 2, append(append([]string{omptel, "run", "--"}, command...), "3")...).To(collector).MustRun()
		testkit.CheckRules(t, collector.Spans(), testkit.Rules{})
		receives := collector.Spans().Named("MPI_Recv").With(spans.KeyMPIBytes, 8).Filter(func(s testkit.Span) bool {
			return len(s.Links) == 1 && s.Attributes.Int(spans.KeyMPIPeer) == 1-s.Resource.Int(spans.KeyMPIRank)
		})
		if len(receives) != 6 || len(result.Notices()) > 0 {
			t.Errorf("want six receives, each linked to the other rank's send; got %v\n%v", collector.Spans(), result)
		}
	}
}

func TestALargeCountCallByIntelsFortranNameHasItsCallersLine(t *testing.T) {
	t.Parallel()
	const source = "testdata/large_send.c"
	mpi, collector := testkit.MPICH4, testkit.StartReceiver(t, testkit.ReceiverOptions{})
	mpi.Run(t, 1, mpi.Compile(t, source, mpi.Compile(t, source, "-DBINDING", "-shared", "-fPIC"))).To(collector).MustRun()
	if send := collector.Spans().Named("MPI_Send_c").Only(t); send.Attributes.Int("code.line.number") != 14 {
		t.Errorf("the send has %v", send.Attributes)
	}
}
