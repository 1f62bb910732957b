package spans

// KeyLaunchTask is on the resource where the run id can recur. It identifies the process that the
// launcher started for the rank, and so differs between two launches that share a run id.
const KeyLaunchTask = "omptel.launch.task"
