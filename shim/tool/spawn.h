#ifndef OMPTEL_SPAWN_H
#define OMPTEL_SPAWN_H

#include "../memory/layout.h"

#include <stdbool.h>

// Starts the sidecar on the shared memory and waits, for a bounded time, for its plan.
// Returns NULL, or else why there is no plan.
const char *spawn_sidecar(const char *path, int memory, bool has_stderr, struct plan *plan);

#endif
