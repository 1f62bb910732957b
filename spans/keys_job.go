package spans

// Keys of the resource that say whose job a process is in.
const (
	KeyUser         = "process.owner"
	KeyScheduler    = "hpc.scheduler"
	KeyJobID        = "hpc.job.id"
	KeyJobAccount   = "hpc.job.account"
	KeyJobPartition = "hpc.job.partition"
)
