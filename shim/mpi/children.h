// Has the processes that MPI_Comm_spawn starts traced as a part of this run. The launcher starts
// them with its own environment, not ours, so each command becomes
//
//   /usr/bin/env SETTING=value... omptel run -- command arguments...
//
// Settings that hold secrets stay off that command line. cmd/omptel/run_spawned.go fetches them.
#ifndef OMPTEL_MPI_CHILDREN_H
#define OMPTEL_MPI_CHILDREN_H

#include "functions.h"

struct children;

// On the root, replaces the commands among the words of MPI_Comm_spawn or MPI_Comm_spawn_multiple.
// Unless the result is NULL, it must be freed after the call.
struct children *children_trace(const struct function *function, word *words);
void children_free(struct children *children);

#endif
