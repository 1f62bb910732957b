// What a wait, a test or a receive answers. It is inline so that each poll's wrapper keeps only
// the branches for its own parameters.
#ifndef OMPTEL_MPI_ANSWERS_H
#define OMPTEL_MPI_ANSWERS_H

#include "functions.h"
#include "library.h"

#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

enum { USUAL_REQUESTS = 64 };

struct answers {
  int total;
  MPI_Request *handles; // as they were before the call overwrote them
  void *allocated;
};

struct answer_space {
  MPI_Request handles[USUAL_REQUESTS];
  MPI_Status statuses[USUAL_REQUESTS];
};

INLINE bool completes_requests(enum mpi_role role) {
  return role == ROLE_WAIT || role == ROLE_TEST;
}

// Keeps the handles, and lends statuses where the program ignores them. Returns false if there is
// no memory for that.
INLINE bool answers_prepare(struct answers *answers, struct answer_space *space, enum mpi_role role,
                            struct arguments *a) {
  MPI_Request *given = (MPI_Request *)(a->one | a->requests);
  MPI_Status *statuses = space->statuses;
  int total = LIKELY(a->one != 0) ? 1 : a->requests != 0 ? (int)a->total : 0;
  *answers = (struct answers){total, given, NULL};
  if (completes_requests(role) && total > 0) {
    answers->handles = space->handles;
    if (total > USUAL_REQUESTS) {
      statuses = answers->allocated = malloc(total * (sizeof(MPI_Status) + sizeof(MPI_Request)));
      if (statuses == NULL) {
        return false;
      }
      answers->handles = (MPI_Request *)(statuses + total);
    }
    answers->handles[0] = given[0];
    if (total > 1) {
      memcpy(answers->handles, given, total * sizeof(MPI_Request));
    }
  }
  if ((MPI_Status *)a->status == MPI_STATUS_IGNORE) { // MPI_STATUSES_IGNORE is the same value
    a->status = (word)statuses;
    // MPI may leave a send's status as it is, and leftovers would make equal calls look different.
    for (int i = 0; role == ROLE_WAIT && i < total; i++) {
      statuses[i] = (MPI_Status){0};
    }
  }
  return true;
}

// How many statuses a call that succeeded has filled in. MPI_UNDEFINED is negative.
INLINE int answers_count(const struct answers *answers, enum mpi_role role,
                         const struct arguments *a) {
  if (LIKELY(a->flag != 0 && !*(int *)a->flag)) {
    return 0;
  }
  if (a->done != 0) {
    return *(int *)a->done;
  }
  return a->index != 0 ? *(int *)a->index >= 0 : completes_requests(role) ? answers->total : 1;
}

// For a poll that succeeded.
INLINE bool answers_are_empty(const struct answers *answers, enum mpi_role role,
                              const struct arguments *a) {
  int count = answers_count(answers, role, a);
  for (int i = 0; role == ROLE_TEST && a->index == 0 && i < answers->total && count > 0; i++) {
    count -= answers->handles[i] == library.no_request;
  }
  return count <= 0;
}

INLINE void answers_free(const struct answers *answers) {
  if (answers->allocated != NULL) {
    free(answers->allocated);
  }
}

#endif
