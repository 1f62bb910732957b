package launchers

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

const (
	rank  = "testdata/rank.c"
	ranks = 2
)

// checkRun requires a file for each rank with that rank's spans, and returns their common run id.
func checkRun(t *testing.T, dir string, barriers int) (runID string) {
	t.Helper()
	var ids, traces []string
	for number := range ranks {
		all := testkit.ReadFiles(t, filepath.Join(dir, fmt.Sprintf("t.%d.jsonl", number)))
		region := all.Operation("target").Only(t)
		if !region.Resource.Has(spans.KeyMPIRank) || region.Resource.Int(spans.KeyMPIRank) != int64(number) || len(all.Named("MPI_Barrier")) != barriers {
			t.Errorf("rank %d has the resource %v and\n%v", number, region.Resource, all)
		}
		ids, traces = append(ids, region.Resource.Text(spans.KeyRunID)), append(traces, region.Trace)
	}
	if len(slices.Compact(slices.Clone(ids))) != 1 || len(slices.Compact(traces)) != 1 {
		t.Errorf("the ranks have the run ids %q, in %d traces", ids, len(slices.Compact(traces)))
	}
	return ids[0]
}

func TestRunOutsideTheLauncherWithAScriptInside(t *testing.T) {
	t.Parallel()
	runOutside(t, testkit.DebianMPIs)
}

func TestMatrixRunOutsideTheNewerLaunchers(t *testing.T) {
	t.Parallel()
	runOutside(t, testkit.NewerMPIs)
}

func runOutside(t *testing.T, all []testkit.MPI) {
	for _, mpi := range all {
		t.Run(mpi.Name, func(t *testing.T) {
			words := slices.Concat([]string{testkit.Omptel(t), "run", "--file", "t.jsonl", "--"}, mpi.Launcher(t, ranks), []string{"sh", "-c", `"$PROGRAM"`})
			launch := func() string {
				result := mpi.Command(t, words...).Env("LD_LIBRARY_PATH", "PROGRAM="+mpi.CompileOffload(t, rank, "-DMPI")).MustRun()
				return checkRun(t, result.Dir, 1)
			}
			if first, second := launch(), launch(); first == second {
				t.Errorf("two launches have the run id %s", first)
			}
		})
	}
}

func TestMPIExecWithAPMIPort(t *testing.T) {
	t.Parallel()
	for _, mpi := range []testkit.MPI{testkit.MPICH4, testkit.MPICH5} {
		t.Run(mpi.Name, func(t *testing.T) {
			// The program has no MPI, which could tell the rank.
			launch := mpi.Launch(t, ranks, "-pmi-port", testkit.Compile(t, rank)).Traced().Env("OMPTEL_FILE=t.jsonl")
			checkRun(t, launch.MustRun().Dir, 0)
		})
	}
}

// These launchers cannot be installed here, so their documented variables stand in.
func TestLaunchersByTheirVariables(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, rank)
	for name, env := range map[string][]string{
		"PALS":      {"PALS_RANKID", "PALS_APID=8f2c1e9a-1111-4222-8333-0123456789ab"},
		"Flux":      {"FLUX_TASK_RANK", "FLUX_JOB_SIZE=2", "FLUX_JOB_ID=ƒ3ETxsR9H"},
		"Intel MPI": {"PMI_RANK", "PMI_SIZE=2", "I_MPI_HYDRA_UUID=9d260000-7c26-e807-8fb4-050000430af0"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for number := range ranks {
				testkit.Command(t, program).In(dir).Traced().Env(env[1:]...).Env("OMPTEL_FILE=t.jsonl", fmt.Sprint(env[0], "=", number)).MustRun()
			}
			checkRun(t, dir, 0)
		})
	}
}
