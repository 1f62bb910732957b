// Turns the ranges that a thread pushes and pops into application spans.
#ifndef OMPTEL_RANGES_H
#define OMPTEL_RANGES_H

#define EXPORTED __attribute__((visibility("default")))

enum { MAX_RANGE_NAME = 256 };

// Ranges nest only with others of the same family. A family is known by its address.
struct family {
  const char *nvtx_domain; // NULL unless the family is a named NVTX domain
};

// The name is copied, and may be NULL.
void range_push(const struct family *family, const char *name);
// Ends this thread's innermost range of the family. If there is none, it does nothing.
void range_pop(const struct family *family);

#endif
