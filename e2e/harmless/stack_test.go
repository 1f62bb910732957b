package harmless_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

const smallStack = "testdata/small_stack.c"

func TestTheFirstThreadToOffloadMayHaveTheSmallestStack(t *testing.T) {
	t.Parallel()
	// With no OpenMP in the program, the small thread also loads the runtime and starts the tool.
	opener := testkit.Build{Compiler: "cc", Source: smallStack, Flags: []string{"-pthread", "-I" + filepath.Join(testkit.Prefix(t), "include")}}.Compile(t)
	for name, command := range map[string][]string{
		"linked": {testkit.Compile(t, smallStack)},
		"opened": {opener, testkit.Compile(t, smallStack, "-shared", "-fPIC")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alone := testkit.Command(t, command[0], command[1:]...).Run()
			if alone.ExitCode != 0 {
				t.Skipf("the OpenMP runtime needs a larger stack on this machine, even untraced: %v", alone)
			}
			cmd, collector := run(t, append([]string{"--content", "--"}, command...)...)
			traced := cmd.MustRun()
			t.Logf("bytes of stack: %s alone, %s traced", strings.TrimSpace(alone.Stdout), strings.TrimSpace(traced.Stdout))
			collector.Spans().Operation("target").Only(t)
			collector.Spans().Named("work").Only(t)
		})
	}
}

func TestAThreadThatUsesMPIMayHaveTheSmallestStack(t *testing.T) {
	t.Parallel()
	mpi, collector := testkit.OpenMPI4, testkit.StartReceiver(t, testkit.ReceiverOptions{})
	traced := mpi.Run(t, 1, mpi.Compile(t, smallStack, "-DMPI")).To(collector).MustRun()
	t.Logf("bytes of stack: %s", traced.Stdout)
	collector.Spans().Named("MPI_Comm_split").Only(t)
}
