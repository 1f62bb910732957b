#include "words.h"

#include <stdatomic.h>

// An entry lasts only while its region, operation or deferred target task does. One that finds
// no free slot is dropped, which costs a task its parent span.
enum { SET_BITS = 13, WAYS = 8 };

struct set {
  _Alignas(64) _Atomic uintptr_t keys[WAYS];
  _Atomic uint64_t values[WAYS];
};

bool words_are_shared;
static struct set sets[1 << SET_BITS];

static struct set *set_of(const void *key) {
  return &sets[(uintptr_t)key * 0x9e3779b97f4a7c15 >> (64 - SET_BITS)];
}

static unsigned way_of(const struct set *set, const void *key) {
  unsigned way = 0;
  while (way < WAYS && set->keys[way] != (uintptr_t)key) {
    way++;
  }
  return key != NULL ? way : WAYS;
}

uint64_t words_find(const void *key) {
  const struct set *set = set_of(key);
  unsigned way = way_of(set, key);
  return way < WAYS ? set->values[way] : 0;
}

void words_store(const void *key, uint64_t value) {
  struct set *set = set_of(key);
  unsigned way = way_of(set, key);
  for (unsigned each = 0; way == WAYS && each < WAYS && value != 0 && key != NULL; each++) {
    uintptr_t none = 0;
    way = atomic_compare_exchange_strong(&set->keys[each], &none, (uintptr_t)key) ? each : WAYS;
  }
  if (way < WAYS && value != 0) {
    atomic_store_explicit(&set->values[way], value, memory_order_release);
  } else if (way < WAYS) {
    atomic_store_explicit(&set->keys[way], 0, memory_order_release);
  }
}
