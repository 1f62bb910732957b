#include "handles.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 16384 };

// Lists that only grow need no lock, which a forked child could find held.
static struct handle *_Atomic buckets[BUCKETS];

static struct handle *find(struct handle *list, const char *text) {
  while (list != NULL && strncmp(list->text, text, MAX_RANGE_NAME) != 0) {
    list = list->next;
  }
  return list;
}

static struct handle *new_handle(const char *text, size_t length) {
  int saved_errno = errno;
  struct handle *handle = calloc(1, sizeof *handle + length + 1);
  errno = saved_errno;
  if (handle != NULL) {
    memcpy(handle->text, text, length);
    handle->domain.nvtx_domain = handle->text;
  }
  return handle;
}

const struct handle *handle_of(const char *text) {
  if (text == NULL) {
    return NULL;
  }
  size_t length = strnlen(text, MAX_RANGE_NAME);
  uint32_t hash = 0;
  for (size_t i = 0; i < length; i++) {
    hash = hash * 31 + (unsigned char)text[i];
  }
  struct handle *_Atomic *bucket = &buckets[hash % BUCKETS];
  for (;;) {
    struct handle *first = atomic_load(bucket);
    struct handle *handle = find(first, text);
    if (handle != NULL) {
      return handle;
    }
    handle = new_handle(text, length);
    if (handle == NULL) {
      return NULL;
    }
    handle->next = first;
    if (atomic_compare_exchange_strong(bucket, &first, handle)) {
      return handle;
    }
    free(handle); // another thread came first, perhaps with the same text
  }
}
