package report

// This file words the finding that a program waited for cores.

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/waits"
	"github.com/omptel/omptel/text/units"
)

// bindFlags has, for each launcher, how to give every rank so many cores of its own.
var bindFlags = map[string]string{
	"Open MPI":  "mpirun --map-by slot:PE=%d --bind-to core",
	"MPICH":     "mpiexec -bind-to core:%d",
	"Intel MPI": "mpiexec -genv I_MPI_PIN_DOMAIN=%d",
	"Slurm":     "srun --cpus-per-task=%d --cpu-bind=cores",
	"Flux":      "flux run --cores-per-task=%d",
	"PALS":      "mpiexec --depth %d --cpu-bind depth",
}

// starvedFindings has one finding for each world that lacked cores. The many launches of a script get only
// one together, which would otherwise push the findings about the programs out of the summary.
func starvedFindings(run *Run) (all []Finding) {
	for _, world := range run.Worlds {
		if world.Starved != nil {
			all = append(all, starved(world.Starved, len(run.Processes) == 1))
		}
	}
	if run.Launches == 1 || len(all) < 2 {
		return all
	}
	slices.SortStableFunc(all, compareFindings)
	sum := all[0]
	for _, f := range all[1:] {
		sum.Count, sum.Processes, sum.Time = sum.Count+f.Count, sum.Processes+f.Processes, sum.Time+f.Time
		sum.Saving = min(sum.Saving+f.Saving, run.WallTime)
	}
	sum.Evidence = fmt.Sprintf("%d of the runs waited for cores, and these figures are from the worst. %s", len(all), sum.Evidence)
	return []Finding{sum}
}

func starved(s *waits.Starved, alone bool) Finding {
	f := Finding{Kind: Starved, Count: s.Processes, Time: Duration(s.Time), Saving: Duration(s.Saving), Processes: s.Processes, Whom: "of cores"}
	if s.Worst.Rank != saved.None {
		f.Rank = &s.Worst.Rank
	}
	who := s.Worst.Name(alone)
	f.Evidence = fmt.Sprintf("%s was ready to run but had no core for %s of its %s.", strings.ToUpper(who[:1])+who[1:], nanoseconds(s.Wait), nanoseconds(s.Running))
	if s.Processes > 1 {
		f.Evidence += fmt.Sprintf(" On average, the %s processes waited %s each.", units.Count(s.Processes), nanoseconds(s.Time/s.Processes))
	}
	reason, advice := whyStarved(s)
	f.Evidence, f.Advice = f.Evidence+" "+reason, advice+" Then trace the program again, because waiting for cores inflates all the other times in this report."
	if s.Explains {
		f.Evidence += " A lack of cores can also make ranks wait for one another, so their waiting is not listed as a separate finding."
	}
	return f
}

func whyStarved(s *waits.Starved) (reason, advice string) {
	cores := units.Plural(s.Allowed.Count(), "core", "cores")
	allowed := "cores "
	if s.Allowed.Count() == 1 {
		allowed = "core "
	}
	mask := fmt.Sprintf("the affinity mask allows %s, and the node has %s", allowed+s.Allowed.String(), units.Plural(s.Online, "core", "cores"))
	switch {
	case s.Limit > 0:
		return fmt.Sprintf("Its cgroup may use the time of only %s cores, and was stopped for %s.",
				strconv.FormatFloat(float64(s.Limit)/1000, 'f', -1, 64), nanoseconds(s.Throttled)),
			"Raise that CPU limit (`docker run --cpus`, `limits.cpu` in Kubernetes, or `CPUQuota` in systemd), or start fewer ranks and threads."
	case s.Crowded() && s.Sharing > 1 && s.Threads > s.Sharing:
		return fmt.Sprintf("%d processes with %d busy threads share %s: %s.", s.Sharing, s.Threads, cores, mask), makeRoom(s)
	case s.Crowded() && s.Sharing > 1:
		return fmt.Sprintf("%d processes share %s: %s.", s.Sharing, cores, mask), makeRoom(s)
	case s.Crowded():
		return fmt.Sprintf("Its %d busy threads share %s: %s.", s.Threads, cores, mask), makeRoom(s)
	case s.Allowed.Count() > 0:
		return fmt.Sprintf("The traced program has no more threads than cores, so some other program used those cores too. For this process %s.", mask),
			"See with `top` what else runs there, or ask the scheduler for whole nodes, as with `sbatch --exclusive`."
	}
	return "These files do not say which cores it could use.", "Check that no two ranks or threads share a core, and that nothing else runs on the node."
}

func makeRoom(s *waits.Starved) string {
	bind := "Widen the affinity mask, which `taskset`, `numactl`, `OMP_PLACES` or a container may have set"
	if flag := bindFlags[s.Launcher]; flag != "" {
		bind = fmt.Sprintf("Give each rank cores of its own with `%s`, and remove any `taskset` that narrows them", fmt.Sprintf(flag, max(1, s.OwnThreads)))
	}
	fewer := fmt.Sprintf("`OMP_NUM_THREADS=%d`", max(1, s.Allowed.Count()/s.Sharing))
	switch {
	case s.Sharing > s.Online:
		return fmt.Sprintf("Start at most %s on this node, or use more nodes. %s.", units.Plural(s.Online, "process", "processes"), bind)
	case s.Allowed.Count() == s.Online:
		return "Use fewer threads, with " + fewer + "."
	case s.OwnThreads > 1:
		return bind + ". Alternatively, use fewer threads, with " + fewer + "."
	}
	return bind + "."
}
