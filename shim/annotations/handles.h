// What NVTX's handles of domains and of registered strings point to.
#ifndef OMPTEL_HANDLES_H
#define OMPTEL_HANDLES_H

#include "ranges.h"

struct handle {
  struct family domain; // used only if the text names a domain
  struct handle *next;
  char text[];
};

// Equal texts have the same handle, which lasts as long as the process. Returns NULL if the text
// is NULL or there is no memory.
const struct handle *handle_of(const char *text);

#endif
