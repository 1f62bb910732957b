package annotations

import (
	"os"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

func kokkosProgram(t *testing.T) string {
	t.Helper()
	const headers = "/usr/include/trilinos"
	if _, err := os.Stat(headers + "/Kokkos_Core.hpp"); err != nil {
		testkit.Missing(t, "Kokkos is not installed; Debian's package is libtrilinos-kokkos-dev")
	}
	return testkit.Compile(t, "testdata/kokkos.cpp", "-O0", "-w", "-isystem", headers, "-ltrilinos_kokkoscore")
}

func TestKokkosRegionsAndKernelsBecomeSpansWithoutAFence(t *testing.T) {
	t.Parallel()
	program := kokkosProgram(t)
	spans, ours := run(t, nil, "env", program)
	checkTree(t, spans, "hydro", "hydro > flux", "hydro > flux > target", "hydro > norm", "hydro > offsets")

	tool := library(t, "testdata/kokkos_tool.c", "libtheirs.so")
	checkTheirToolRuns(t, "hydro", nil, program, "--kokkos-tools-library="+tool)
	theirs := checkTheirToolRuns(t, "hydro", []string{"KOKKOS_PROFILE_LIBRARY=" + tool}, program)
	if strings.HasSuffix(theirs.Stdout, ours.Stdout) {
		t.Errorf("the program does not notice the fences that a tool brings: %v", theirs)
	}
}

func TestANewerKokkosIsGivenTheToolWithoutAWarning(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, "testdata/new_kokkos.c")
	for _, command := range [][]string{{program}, {"sh", "-c", "'" + program + "'"}} {
		spans, _ := run(t, nil, command...)
		checkTree(t, spans, "hydro", "target")
	}
	spans, _ := run(t, nil, testkit.Compile(t, "testdata/new_kokkos.c", "-DWITHOUT_TOOLS"))
	checkTree(t, spans, "target")
}

func TestTheUsersToolPrevailsInANewerKokkos(t *testing.T) {
	t.Parallel()
	program, tool := testkit.Compile(t, "testdata/new_kokkos.c"), library(t, "testdata/kokkos_tool.c", "libtheirs.so")
	checkTheirToolRuns(t, "hydro", []string{"KOKKOS_TOOLS_LIBS=" + tool}, program)
	checkTheirToolRuns(t, "hydro", nil, "bash", "-c", "KOKKOS_PROFILE_LIBRARY='"+tool+"' '"+program+"'")
}
