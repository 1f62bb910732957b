package harmless_test

import (
	"testing"

	"github.com/omptel/omptel/testkit"
)

func TestAWeakReferenceFindsOnlyAnMPIThatItWouldFindAlone(t *testing.T) {
	t.Parallel()
	withCC := func(source string, flags ...string) string {
		return testkit.Build{Compiler: "cc", Source: source, Flags: append([]string{"-fPIC", "-Wl,--no-as-needed"}, flags...)}.Compile(t)
	}
	const source = "testdata/optional_mpi.c"
	opener, optional := withCC("testdata/opener.c", "-ldl"), withCC(source, "-shared")
	withMPI := testkit.MPICH4.Compile(t, "testdata/spawner.c", "-shared", "-fPIC")
	for name, c := range map[string]struct {
		libraries []string
		want      string
	}{
		"after a local MPI":           {[]string{withMPI, optional}, "serial\n"},
		"after a global MPI":          {[]string{"+" + withMPI, optional}, "parallel\n"},
		"linked to a local MPI":       {[]string{withMPI, withCC(source, "-shared", withMPI)}, "parallel\n"},
		"opened together with an MPI": {[]string{withCC("testdata/opener.c", "-shared", optional, withMPI)}, "parallel\n"},
	} {
		alone := testkit.Command(t, opener, c.libraries...).MustRun()
		cmd, _ := run(t, append([]string{"--", opener}, c.libraries...)...)
		if traced := cmd.Run(); alone.Stdout != c.want || traced.Stdout != c.want || traced.ExitCode != 0 {
			t.Errorf("%s, want %q\nalone: %v\ntraced: %v", name, c.want, alone, traced)
		}
	}
}
