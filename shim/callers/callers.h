// Finds out through which calls a thread came to a region or an MPI call.
#ifndef OMPTEL_CALLERS_H
#define OMPTEL_CALLERS_H

#include "../memory/ring.h"

extern bool callers_are_on;

// Returns the id of the calling thread's call path, which the sidecar then knows, or 0. A path
// keeps its id on one ring.
uint32_t callers_find(void);

#endif
