package config

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
	"strings"
)

// Job is the scheduler's job that the process runs in. What the environment does not say is empty.
type Job struct {
	// Scheduler is "slurm", "pbs", "lsf" or "flux".
	Scheduler, ID, Account, Partition string
}

// findJob asks Flux last: inside another scheduler's job, that is the one that the site accounts for.
func findJob() Job {
	// The path begins with the batch job, where FLUX_JOB_ID is one launch inside it.
	outermost, _, _ := strings.Cut(strings.TrimPrefix(getenv("FLUX_JOB_ID_PATH"), "/"), "/")
	for _, job := range []Job{
		{"slurm", getenv("SLURM_JOB_ID"), getenv("SLURM_JOB_ACCOUNT"), getenv("SLURM_JOB_PARTITION")},
		{"pbs", getenv("PBS_JOBID"), getenv("PBS_ACCOUNT"), getenv("PBS_QUEUE")},
		{"lsf", getenv("LSB_JOBID"), getenv("LSB_PROJECT_NAME"), getenv("LSB_QUEUE")},
		{Scheduler: "flux", ID: cmp.Or(outermost, getenv("FLUX_ENCLOSING_ID"), getenv("FLUX_JOB_ID"))},
	} {
		if job.ID != "" {
			return job
		}
	}
	return Job{}
}

// UserName falls back on the environment, since a static program cannot ask LDAP.
func UserName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return cmp.Or(getenv("USER"), getenv("LOGNAME"), strconv.Itoa(os.Getuid()))
}
