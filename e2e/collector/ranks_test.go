package collector

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// unknownLauncher runs three ranks under MPICH's mpiexec, whose variables omptel does not get to
// see: only the program has them, from just before MPI_Init.
func unknownLauncher(t *testing.T, command ...string) *testkit.Cmd {
	program := testkit.MPICH4.CompileOffload(t, "testdata/ranks.c")
	const hide = `export HIDDEN_RANK=$PMI_RANK HIDDEN_SIZE=$PMI_SIZE; unset PMI_RANK PMI_SIZE; exec "$@"`
	return testkit.MPICH4.Launch(t, 3, slices.Concat([]string{"sh", "-c", hide, "sh"}, command, []string{program})...)
}

func TestRanksOfAnUnknownLauncherGetTheirFileAndRankFromMPI(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ flag, delay, name string }{
		{"t.jsonl", "5000", "t.%d.jsonl"}, {"t.jsonl", "1", "t.%d.jsonl"}, {"%r.jsonl", "5000", "%d.jsonl"}, {"%r.jsonl", "1", "%d.jsonl"},
	} {
		dir := unknownLauncher(t, testkit.Omptel(t), "run", "--file", c.flag).Env("OTEL_BSP_SCHEDULE_DELAY=" + c.delay).MustRun().Dir
		files, _ := filepath.Glob(dir + "/*")
		expect.Equal(t, fmt.Sprint(c, files), len(files), 3)
		for rank := range 3 {
			all := testkit.ReadFiles(t, filepath.Join(dir, fmt.Sprintf(c.name, rank)))
			expect.Equal(t, "regions", len(all.Operation("target")), rank+2)
			last := all.Role("process").Only(t).Resource
			expect.Equal(t, "resource", []any{last["mpi.rank"], last["mpi.size"], last["telemetry.sdk.language"]}, []any{int64(rank), int64(3), "go"})
			for _, span := range all {
				expect.Equal(t, "instance", span.Resource.Text("service.instance.id"), last.Text("service.instance.id"))
			}
		}
	}
}

func TestRanksOfAnUnknownLauncherGetDistinctFilesWithoutMPITracing(t *testing.T) {
	t.Parallel()
	result := unknownLauncher(t).Traced().Env("OMPTEL_FILE=t.jsonl").MustRun()
	requireSaid(t, result, "another process is writing to")
	files, _ := filepath.Glob(result.Dir + "/t*.jsonl")
	expect.Equal(t, "files", len(files), 3)
	for _, file := range files {
		testkit.ReadFiles(t, file).Role("process").Only(t)
	}
}
