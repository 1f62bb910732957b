#ifndef OMPTEL_MPI_BYTES_H
#define OMPTEL_MPI_BYTES_H

#include "functions.h"

// Returns the bytes of the calling rank's own data, or -1. Only for a call that succeeded: asking
// about a bad datatype would run an error handler.
int64_t bytes_of(const struct function *function, const struct arguments *a);

// Returns the address of a buffer of a call that has succeeded, or 0 if its datatype leaves holes.
uint64_t bytes_address(word address, word count, word type);

#endif
