package testkit

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

// MPI is one installed MPI, held to this machine's loopback and shared memory.
type MPI struct {
	// Name suits a subtest. Family is "openmpi" or "mpich", as in the name of omptel's library.
	Name, Family string
	// prefixVariable names the folder of an MPI from conda-forge. Debian's are on PATH.
	prefixVariable string
	launcherFlags  []string
}

var (
	openMPIFlags = []string{"--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1"}
	hydraFlags   = []string{"-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"}
)

// The MPIs that CI has.
var (
	OpenMPI4 = MPI{"openmpi", "openmpi", "", slices.Concat(openMPIFlags,
		[]string{"--mca", "btl", "self,vader,tcp", "--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo"})}
	OpenMPI5 = MPI{"openmpi5", "openmpi", "OMPTEL_TEST_OPENMPI5", slices.Concat(openMPIFlags,
		[]string{"--mca", "btl", "self,sm,tcp", "--mca", "btl_tcp_if_include", "lo", "--prtemca", "if_include", "lo"})}
	MPICH4 = MPI{"mpich", "mpich", "", hydraFlags}
	MPICH5 = MPI{"mpich5", "mpich", "OMPTEL_TEST_MPICH5", hydraFlags}

	// A test that is the same for every MPI runs under Debian's, and is repeated under the newer ones in the slow matrix.
	DebianMPIs = []MPI{OpenMPI4, MPICH4}
	NewerMPIs  = []MPI{OpenMPI5, MPICH5}
)

// Tool returns the path of its mpicc, mpif90 or mpiexec, or ends the test as Missing does.
func (m MPI) Tool(t testing.TB, name string) string {
	t.Helper()
	if m.prefixVariable == "" {
		return Need(t, name+"."+m.Family)
	}
	prefix := os.Getenv(m.prefixVariable)
	if prefix == "" {
		Missing(t, `%s is not set; eval "$(scripts/conda-tools)" sets it`, m.prefixVariable)
	}
	return Need(t, filepath.Join(prefix, "bin", name))
}

// Build prepares the build of a C or Fortran source with gcc or gfortran, and so without OpenMP.
// Later settings of OMPI_CC and its like in the result's Env choose another compiler.
func (m MPI) Build(t testing.TB, source string, flags ...string) Build {
	t.Helper()
	wrapper := "mpif90"
	if filepath.Ext(source) == ".c" {
		wrapper = "mpicc"
	}
	return Build{
		Compiler: m.Tool(t, wrapper),
		Source:   source,
		Flags:    slices.Concat([]string{"-O1", "-g", "-pthread", "-I" + filepath.Join(Prefix(t), "include")}, flags),
		Env:      []string{"OMPI_CC=gcc", "MPICH_CC=gcc", "OMPI_FC=gfortran", "MPICH_FC=gfortran"},
	}
}

// Compile builds what Build prepares.
func (m MPI) Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	return m.Build(t, source, flags...).Compile(t)
}

// CompileOffload builds a C program that also offloads.
func (m MPI) CompileOffload(t testing.TB, source string, flags ...string) string {
	t.Helper()
	build := m.Build(t, source, slices.Concat(OffloadFlags(t), []string{"-O2"}, flags)...)
	build.Env = append(build.Env, "OMPI_CC="+Clang(t), "MPICH_CC="+Clang(t))
	return build.Compile(t)
}

// Naps returns a source to link into a program whose ranks wait much. Ranks of Open MPI then sleep
// while they wait, which leaves the cores to other tests.
func Naps(t testing.TB) string {
	t.Helper()
	return filepath.Join(Root(t), "testkit/testdata/naps.c")
}

// Launcher returns the words that come before a command of this many ranks.
func (m MPI) Launcher(t testing.TB, size int) []string {
	t.Helper()
	return slices.Concat([]string{m.Tool(t, "mpiexec")}, m.launcherFlags, []string{"-n", strconv.Itoa(size)})
}

// Env returns the settings that one launch needs. Open MPI's launches race to make and remove a
// shared temporary folder, so each gets its own.
func (m MPI) Env(t testing.TB) []string {
	t.Helper()
	folder := scratchDir(t)
	return []string{
		"OMPI_MCA_orte_tmpdir_base=" + folder, "PRTE_MCA_prte_tmpdir_base=" + folder, "OMPI_MCA_mpi_yield_when_idle=1",
		"UCX_TLS=self,sm", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo", "OMP_NUM_THREADS=1",
	}
}

// Command prepares a command line that starts this MPI, with or without its launcher. Every launch
// is made here, or else takes Env itself.
func (m MPI) Command(t testing.TB, words ...string) *Cmd {
	t.Helper()
	return Command(t, words[0], words[1:]...).Env(m.Env(t)...)
}

// Launch prepares a launch of the command as it is.
func (m MPI) Launch(t testing.TB, size int, command ...string) *Cmd {
	t.Helper()
	return m.Command(t, append(m.Launcher(t, size), command...)...)
}

// Run prepares a launch in which each rank is `omptel run -- command`.
func (m MPI) Run(t testing.TB, size int, command ...string) *Cmd {
	t.Helper()
	return m.Launch(t, size, append([]string{Omptel(t), "run", "--"}, command...)...)
}
