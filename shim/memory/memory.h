#ifndef OMPTEL_MEMORY_H
#define OMPTEL_MEMORY_H

#include "layout.h"

#include <stddef.h>

// The memory that is shared with the sidecar.
struct memory {
  struct header *header;
  size_t bytes;
  int descriptor; // for the sidecar; the program keeps only the mapping
};

// Returns NULL, or else why the memory is not to be had.
const char *memory_create(struct memory *memory);

#endif
