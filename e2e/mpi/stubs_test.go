package mpi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

const (
	serial     = "testdata/serial.c"
	stubOutput = "stub init\nstub barrier\nstub finalize\n"
	ringOutput = "token 0\n" // of no rounds, since a rank may block in a send to itself
)

func withCC(t *testing.T, source string, flags ...string) string {
	t.Helper()
	return testkit.Build{Compiler: "cc", Source: source, Flags: append([]string{"-O2", "-fPIC", "-Wl,--no-as-needed"}, flags...)}.Compile(t)
}

func checkStoodAside(t *testing.T, launch *testkit.Cmd, output, cause string) testkit.Spans {
	t.Helper()
	all, result := collect(t, launch)
	if parts := fmt.Sprint(all.Role(spans.RoleProcess).Only(t).Attributes[spans.KeyUntraced]); result.Stdout != output || parts != "[mpi]" {
		t.Errorf("want %q and MPI marked as untraced, got %s and %v", output, parts, result)
	}
	checkOneNotice(t, result, cause)
	return all
}

func TestAStubThatIsLinkedBeforeAnMPIGetsTheCalls(t *testing.T) {
	t.Parallel()
	stub := withCC(t, "testdata/stub.c", "-shared")
	underBoth(t, func(t *testing.T, mpi testkit.MPI) {
		doctor := func(program string) string {
			return testkit.Command(t, testkit.Omptel(t), "doctor", program).Env("OMPTEL_FILE=t.jsonl").MustRun().Stdout
		}
		program := mpi.Compile(t, serial, "-Wl,--no-as-needed", stub)
		if all := checkStoodAside(t, mpi.Run(t, 1, program), stubOutput, "stub library"); len(calls(all)) > 0 {
			t.Errorf("got %v", all)
		}
		if got := doctor(program); !strings.Contains(got, "a stub library, "+stub) {
			t.Errorf("doctor misses the stub:\n%s", got)
		}
		if got := doctor(mpi.Compile(t, ring, mpi.Compile(t, "testdata/counter.c", "-shared", "-fPIC"))); strings.Contains(got, "a stub library") {
			t.Errorf("doctor takes a tool for a stub:\n%s", got)
		}
	})
}

func TestEachModuleReachesTheMPIThatItLinks(t *testing.T) {
	t.Parallel()
	host := withCC(t, "testdata/modules.c", "-ldl")
	stubbed, other := withCC(t, serial, "-shared", withCC(t, "testdata/stub.c", "-shared")), withCC(t, "testdata/loader.c", "-shared")
	underBoth(t, func(t *testing.T, mpi testkit.MPI) {
		own := mpi.Compile(t, ring, "-shared", "-fPIC")
		foreign := map[string]testkit.MPI{"mpich": openMPI, "openmpi": mpich}[mpi.Family].Compile(t, ring, "-shared", "-fPIC")
		for name, c := range map[string]struct {
			steps  []string
			output string
		}{
			"stub second":        {[]string{"now", own, "now", stubbed, "run", "0", "run", "1"}, ringOutput + stubOutput},
			"stub first":         {[]string{"now", stubbed, "now", own, "run", "0", "run", "1"}, stubOutput + ringOutput},
			"lazily bound":       {[]string{"lazy", stubbed, "lazy", own, "run", "0", "run", "1"}, stubOutput + ringOutput},
			"stub after MPI ran": {[]string{"now", own, "run", "0", "now", stubbed, "run", "1"}, ringOutput + stubOutput},
			"after a dlclose":    {[]string{"now", own, "now", other, "close", "1", "now", stubbed, "run", "0", "run", "2"}, ringOutput + stubOutput},
			"two MPIs":           {[]string{"now", foreign, "now", own, "run", "1"}, ringOutput},
		} {
			if name == "stub after MPI ran" && mpi.Family == openMPI.Family {
				continue // its MPI_Init makes its symbols global, so the stub loses untraced too
			}
			t.Run(name, func(t *testing.T) {
				checkStoodAside(t, mpi.Run(t, 1, append([]string{host}, c.steps...)...).Env("ROUNDS=0"), c.output, "two libraries")
			})
		}
		t.Run("a linked MPI comes first for all, and is traced", func(t *testing.T) {
			linked := mpi.Compile(t, "testdata/modules.c", "-Wl,--no-as-needed", "-ldl")
			checkRing(t, mpi.Run(t, 2, linked, "now", stubbed, "now", own, "run", "1").Env("ROUNDS=1"))
		})
	})
}

func TestAnMPIThatIsOnlyLoadedBehindAnotherIsNotAsked(t *testing.T) {
	t.Parallel()
	program := mpich.Compile(t, ring, "-Wl,--no-as-needed", withCC(t, "testdata/loader.c", "-shared", openMPI.Compile(t, ring, "-shared", "-fPIC")))
	checkStoodAside(t, mpich.Run(t, 1, "sh", "-c", `"$PROGRAM" 0`).Env("PROGRAM="+program), ringOutput, "another MPI")
}
