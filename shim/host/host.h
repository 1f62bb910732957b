// The callbacks of the host's parallel regions.
#ifndef OMPTEL_HOST_H
#define OMPTEL_HOST_H

#include "../memory/ring.h"
#include "../ompt/ompt.h"

// Set while the thread runs a target region. The host plugin's kernels fork on that thread.
extern THREAD_LOCAL bool host_in_kernel;

// in_runtime is any address in the runtime's library.
void host_register(ompt_set_callback set, ompt_lookup lookup, const void *in_runtime);
// Starts to read the compiler's description of each directive.
void host_intercept(const void *in_runtime);
// A thread that runs a task at a barrier, taskwait or taskgroup does not wait.
void host_switch_task(const ompt_data *prior, const ompt_data *next);

#endif
