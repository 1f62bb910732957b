package spans

// These keys are on the process span, beside KeyCoreWait. They help to tell why it waited for a core.
const (
	// KeyCoreUse is the time that the main thread ran, over the same stretch as KeyCoreWait.
	KeyCoreUse = "omptel.core_use.duration"
	// KeyBusyThreads counts the threads that wanted a core for much of the time.
	KeyBusyThreads = "omptel.cores.busy_threads"
	// KeyAllowedCores joins the affinity masks of those threads, as in "0-3,8".
	KeyAllowedCores = "omptel.cores.allowed"
	// KeyOnlineCores lists all of the node's cores in the same way.
	KeyOnlineCores = "omptel.cores.online"
	// KeyCoreLimit is the CPU limit of the process's cgroup, in thousandths of a core.
	KeyCoreLimit = "omptel.cores.limit"
	// KeyThrottled is for how long that limit stopped the cgroup's threads.
	KeyThrottled = "omptel.cores.throttled.duration"
	// KeyLauncher names what started the ranks.
	KeyLauncher = "omptel.launcher"
)
