package config

import (
	"fmt"
	"strings"
	"testing"
)

const (
	palsRank  = "PALS_RANKID=70 PALS_APID=a "
	fluxRank  = "FLUX_TASK_RANK=3 FLUX_JOB_SIZE=4 FLUX_JOB_ID=f1 "
	intelRank = "PMI_RANK=1 PMI_SIZE=2 I_MPI_HYDRA_UUID=a "
	openMPI5  = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=prterun-box-1@1 PMIX_SERVER_URI41=tcp4://127.0.0.1:1 "
	slurmTask = "SLURM_JOB_ID=9 SLURM_STEP_ID=0 SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 "
)

func TestTheInnermostLauncherGivesTheRank(t *testing.T) {
	for env, want := range map[string]string{
		palsRank:                                   "PALS 70/?",
		palsRank + "PMI_RANK=70 PMI_SIZE=72":       "PALS 70/72",
		palsRank + slurmTask:                       "PALS 70/?",
		slurmTask + "PALS_RANKID=5 PALS_APID=9.0":  "Slurm 5/8",
		fluxRank + "PMI_RANK=3 PMI_SIZE=4":         "Flux 3/4",
		fluxRank + slurmTask + palsRank:            "Flux 3/4",
		fluxRank + openMPI5:                        "Open MPI 1/2",
		intelRank + slurmTask:                      "Intel MPI 1/2",
		"PMI_PORT=host:1 PMI_ID=2":                 "MPICH 2/?",
		"PMI_ID=2 PALS_RANKID=-1 FLUX_TASK_RANK=1": " 0/1",
	} {
		c, _ := load(t, strings.Fields(env)...)
		got := fmt.Sprintf("%s %d/%d", c.Launch.Launcher, c.Launch.Rank, c.Launch.Size)
		if c.Launch.SizeUnknown && c.Launch.Size > c.Launch.Rank {
			got = fmt.Sprintf("%s %d/?", c.Launch.Launcher, c.Launch.Rank)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", env, got, want)
		}
	}
}

func TestWhatMakesAnotherRun(t *testing.T) {
	for _, c := range []struct {
		env, change string
		another     bool
	}{
		{palsRank, "PALS_RANKID=0", false},
		{palsRank, "PALS_APID=b", true},
		{fluxRank, "FLUX_TASK_RANK=0", false},
		{fluxRank + slurmTask, "FLUX_JOB_ID=f2", true},
		{fluxRank, "FLUX_JOB_ID_PATH=/f9/f1", true},
		{intelRank, "PMI_RANK=0", false},
		{intelRank + slurmTask, "I_MPI_HYDRA_UUID=b", true},
		// Two containers with one host name and pid, and two nodes of one launch.
		{openMPI5 + "OMPI_COMM_WORLD_LOCAL_SIZE=2 ", "PMIX_SERVER_URI41=tcp4://127.0.0.1:2", true},
		{openMPI5 + "OMPI_COMM_WORLD_LOCAL_SIZE=1 ", "PMIX_SERVER_URI41=tcp4://127.0.0.1:2", false},
	} {
		first, _ := load(t, strings.Fields(c.env)...)
		second, _ := load(t, strings.Fields(c.env+c.change)...)
		if another := first.Launch.RunID != second.Launch.RunID; another != c.another {
			t.Errorf("%s, then %s: another run is %v", c.env, c.change, another)
		}
	}
}
