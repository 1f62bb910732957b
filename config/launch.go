package config

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// launch finds the rank, and an id that all ranks agree on without talking to each other.
func (e *environment) launch(pid int) Launch {
	launch, identity := findLauncher(pid)
	launch.World = read(e, worldToken(), "", "OMPTEL_WORLD")
	chosen := read(e, anyText(), "", "OMPTEL_RUN_ID")
	if chosen == "" && identity == "" && launch.Size > 1 {
		e.problem("the launcher gives no id for this launch, so each rank is a run of its own: set OMPTEL_RUN_ID to join them")
	}
	// A lone rank has nobody to agree with, and may be one of many programs that one task runs.
	if identity == "" || launch.Size == 1 {
		identity, launch.Task = rand.Text(), ""
	}
	if chosen != "" {
		launch.Task = ""
	}
	// Hashed, because Open MPI's and Intel MPI's parts are keys to the job's network traffic.
	sum := sha256.Sum256([]byte(identity))
	launch.RunID = cmp.Or(strings.ToValidUTF8(chosen, "\uFFFD"), hex.EncodeToString(sum[:16]))
	return launch
}

func worldToken() syntax[string] {
	return syntax[string]{"letters and digits", func(text string) (string, bool) {
		return text, !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}}
}

// findLauncher asks from the inside out: MPI's own launchers inherit a scheduler's variables.
func findLauncher(pid int) (launch Launch, identity string) {
	if launch, found := rankFrom("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"); found {
		identity, canRecur := openMPIIdentity(pid, launch.Size)
		if canRecur {
			launch.Task = findTask(pid, "OMPI_COMM_WORLD_RANK")
		}
		return launch.by("Open MPI"), identity
	}
	pmi, hasPMI := rankFrom("PMI_RANK", "PMI_SIZE")
	if !hasPMI && getenv("PMI_PORT") != "" { // mpiexec -pmi-port
		pmi, hasPMI = rankOrEstimate("PMI_ID")
	}
	if hasPMI {
		if identity := identityFrom("I_MPI_HYDRA_UUID"); identity != "" {
			return pmi.by("Intel MPI"), identity
		}
		if identity, canRecur := hydraIdentity(pid, pmi); identity != "" {
			if canRecur {
				name, _ := firstSet("PMI_RANK", "PMI_ID")
				pmi.Task = findTask(pid, name)
			}
			return pmi.by("MPICH"), identity
		}
	}
	launch, identity, found := findScheduler()
	switch {
	case hasPMI: // it has the size, and is right too where an unseen mpiexec runs inside a step
		return pmi.by(cmp.Or(launch.Launcher, "MPICH")), identity
	case found:
		return launch, identity
	}
	return Launch{Size: 1}, ""
}

// findScheduler names the scheduler even if its variables give no rank. Flux and Slurm also set
// PALS's variables on Cray systems, and Flux often runs inside Slurm.
func findScheduler() (launch Launch, identity string, hasRank bool) {
	if launch, found := rankFrom("FLUX_TASK_RANK", "FLUX_JOB_SIZE"); found {
		// The id is unique only within one instance; the path has those of the enclosing ones.
		return launch.by("Flux"), identityFrom("FLUX_JOB_ID", "FLUX_JOB_ID_PATH"), true
	}
	setBySlurm := inSlurmStep() && getenv("PALS_APID") == getenv("SLURM_JOB_ID")+"."+getenv("SLURM_STEP_ID")
	if launch, found := rankOrEstimate("PALS_RANKID"); found && !setBySlurm {
		return launch.by("PALS"), identityFrom("PALS_APID"), true
	}
	if inSlurmStep() {
		launch, found := rankFrom("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
		// Job and step recur when a job is requeued.
		identity := identityFrom("SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT", "SLURM_SRUN_COMM_PORT")
		return launch.by("Slurm"), identity, found
	}
	return Launch{}, "", false
}

func (l Launch) by(launcher string) Launch {
	l.Launcher = launcher
	return l
}

func rankFrom(rankName, sizeName string) (Launch, bool) {
	rank, errRank := strconv.Atoi(getenv(rankName))
	size, errSize := strconv.Atoi(getenv(sizeName))
	return Launch{Rank: rank, Size: size}, errRank == nil && errSize == nil && 0 <= rank && rank < size
}

// rankOrEstimate is for a launcher that gives no size. The estimate fills this rank's group, so
// that the ranks which share a trace do not take more of it than there is.
func rankOrEstimate(rankName string) (Launch, bool) {
	const ranksPerTrace = 64
	rank, err := strconv.ParseUint(getenv(rankName), 10, 31)
	return Launch{Rank: int(rank), Size: (int(rank)/ranksPerTrace + 1) * ranksPerTrace, SizeUnknown: true}, err == nil
}

// identityFrom is empty if none of the variables is set.
func identityFrom(names ...string) string {
	var identity strings.Builder
	for _, name := range names {
		if value := getenv(name); value != "" {
			fmt.Fprintf(&identity, "%s=%q", name, value)
		}
	}
	return identity.String()
}

// inSlurmStep is false in a batch script and in an interactive shell, where each program
// that is started is a launch of its own.
func inSlurmStep() bool {
	const firstSpecialStep = 0xfffffff0 // batch, extern and interactive
	step, err := strconv.ParseUint(getenv("SLURM_STEP_ID"), 10, 32)
	return err == nil && step < firstSpecialStep && getenv("SLURM_PTY_PORT") == ""
}

// openMPIIdentity has 128 random bits before Open MPI 5. Since then there is only the namespace,
// of mpirun's host name and pid, which containers repeat. What else differs between launches also
// differs between nodes, so it can be added only if all ranks are on one.
func openMPIIdentity(pid, size int) (identity string, canRecur bool) {
	const randomKey = "OMPI_MCA_orte_precondition_transports"
	identity = identityFrom("PMIX_NAMESPACE", randomKey)
	if identity == "" || getenv(randomKey) != "" {
		return identity, false
	}
	if getenv("OMPI_COMM_WORLD_LOCAL_SIZE") != strconv.Itoa(size) {
		return identity + identityFrom("OMPI_COMM_WORLD_SIZE"), true
	}
	_, instance := findDaemon(pid, "prte")
	return identity + identityFrom("PMIX_SERVER_URI41", "PMIX_SERVER_URI4", "PMIX_SERVER_URI2") + instance, instance == ""
}

// hydraIdentity finds mpiexec's address in the arguments of its proxy. A port can recur, so it
// adds what else is known to be equal on all ranks.
func hydraIdentity(pid int, launch Launch) (identity string, canRecur bool) {
	arguments, instance := findDaemon(pid, "hydra_pmi_proxy", "pmi_proxy")
	at := slices.Index(arguments, "--control-port")
	if at < 0 || at+1 == len(arguments) {
		return "", false
	}
	identity = arguments[at+1] + identityFrom("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "PMI_SIZE")
	if !launch.SizeUnknown && getenv("MPI_LOCALNRANKS") == strconv.Itoa(launch.Size) { // all ranks are under this proxy
		return identity + instance, false
	}
	return identity, true
}

// mostAncestors bounds a walk up the tree of processes.
const mostAncestors = 64

// findTask gives the pid and start time of the process that the launcher started for this rank.
// That is the furthest ancestor that was started with the rank's variable, or the process itself.
func findTask(pid int, rankVariable string) string {
	setting := []byte("\x00" + rankVariable + "=" + os.Getenv(rankVariable) + "\x00")
	parent, started := processStatus(pid)
	for range mostAncestors {
		variables, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", parent)) // another user's is no part of the rank
		if !bytes.Contains(append([]byte{0}, variables...), setting) {
			break
		}
		pid = parent
		parent, started = processStatus(pid)
	}
	return fmt.Sprintf("%d@%s", pid, started)
}

// findDaemon gives the arguments of the nearest ancestor whose name begins with one of these, and its pid and
// start time. It stops at a scheduler's daemon: what started that one did not start this rank.
func findDaemon(pid int, names ...string) (arguments []string, instance string) {
	for range mostAncestors {
		pid, _ = processStatus(pid)
		commandLine, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		arguments = strings.Split(string(commandLine), "\x00")
		name := filepath.Base(arguments[0])
		if err != nil || name == "flux-shell" || strings.HasPrefix(name, "slurmstepd") {
			break
		}
		if slices.ContainsFunc(names, func(wanted string) bool { return strings.HasPrefix(name, wanted) }) {
			_, started := processStatus(pid)
			return arguments, fmt.Sprintf(" %d %s", pid, started)
		}
	}
	return nil, ""
}

// processStatus gives a process's parent and start time, or 0 and nothing. See proc_pid_stat(5).
func processStatus(pid int) (parent int, started string) {
	const parentField, startField = 1, 19 // counted from the end of the name
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startField {
		return 0, ""
	}
	parent, _ = strconv.Atoi(fields[parentField])
	return parent, fields[startField]
}
