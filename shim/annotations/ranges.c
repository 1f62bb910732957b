#include "ranges.h"

#include <omptel.h>
#include <pthread.h>
#include <stdbool.h>

enum { MAX_RANGES = 128 }; // as deep as application spans go

struct range {
  const struct family *family;
  char name[MAX_RANGE_NAME + 1];
};

struct thread_ranges {
  unsigned depth;
  uint64_t too_deep; // open ranges, inside all the others, which libomptel.so only counts
  struct range open[MAX_RANGES];
};

static pthread_key_t key;
static bool has_key;

__attribute__((constructor)) static void make_key(void) {
  has_key = pthread_key_create(&key, free) == 0;
}

static struct thread_ranges *ranges_so_far(void) {
  return has_key ? pthread_getspecific(key) : NULL;
}

static struct thread_ranges *new_ranges(void) {
  int saved_errno = errno;
  struct thread_ranges *ranges = has_key ? calloc(1, sizeof *ranges) : NULL;
  if (ranges != NULL && pthread_setspecific(key, ranges) != 0) {
    free(ranges);
    ranges = NULL;
  }
  errno = saved_errno;
  return ranges;
}

static void begin_span(const struct range *range) {
  omptel_span_begin(range->name);
  if (range->family->nvtx_domain != NULL) {
    omptel_set_string("nvtx.domain", range->family->nvtx_domain);
  }
}

void range_push(const struct family *family, const char *name) {
  struct thread_ranges *ranges = ranges_so_far();
  ranges = ranges != NULL ? ranges : new_ranges();
  if (ranges == NULL) {
    return;
  }
  if (ranges->depth == MAX_RANGES) {
    ranges->too_deep++;
    omptel_span_begin(name);
    return;
  }
  struct range *range = &ranges->open[ranges->depth++];
  name = name != NULL ? name : "";
  range->family = family;
  *(char *)mempcpy(range->name, name, strnlen(name, MAX_RANGE_NAME)) = '\0';
  begin_span(range);
}

void range_pop(const struct family *family) {
  struct thread_ranges *ranges = ranges_so_far();
  if (ranges == NULL) {
    return;
  }
  if (ranges->too_deep > 0) {
    ranges->too_deep--;
    omptel_span_end();
    return;
  }
  unsigned level = ranges->depth;
  while (level > 0 && ranges->open[level - 1].family != family) {
    level--;
  }
  if (level == 0) {
    return;
  }
  // Spans must nest. So a range of another family that outlasts this one ends here as well, and
  // goes on as a second span.
  for (unsigned i = level; i <= ranges->depth; i++) {
    omptel_span_end();
  }
  for (unsigned i = level; i < ranges->depth; i++) {
    ranges->open[i - 1] = ranges->open[i];
    begin_span(&ranges->open[i - 1]);
  }
  ranges->depth--;
}
