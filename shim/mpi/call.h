// Records one MPI call.
#ifndef OMPTEL_MPI_CALL_H
#define OMPTEL_MPI_CALL_H

#include "answers.h"

// Whether threads may be inside MPI at the same time.
extern bool calls_are_concurrent;

// Records a poll that has found something or failed. It has no span if started is 0.
void call_record_poll(int function, const void *code, struct arguments arguments,
                      struct answers answers, uint64_t started, int error);

// Counts a call that cannot be recorded.
void call_lose(void);

#endif
