// The words that the runtime keeps for its tool: target_data, task_data and their like. Beside
// another tool they are all that tool's, and ours are in a table, by the word's address.
#ifndef OMPTEL_WORDS_H
#define OMPTEL_WORDS_H

#include "ompt.h"

#include <stdbool.h>
#include <stddef.h>

// Set before any callback is registered.
extern bool words_are_shared __attribute__((visibility("hidden")));

uint64_t words_find(const void *key);
// 0 removes the entry. Only one thread at a time may store a key.
void words_store(const void *key, uint64_t value);

// Any word may be NULL.
static inline uint64_t word_get(const ompt_data *word) {
  if (word == NULL) {
    return 0;
  }
  return __builtin_expect(words_are_shared, 0) ? words_find(word) : *word;
}

static inline void word_set(ompt_data *word, uint64_t value) {
  if (__builtin_expect(words_are_shared, 0)) {
    words_store(word, value);
  } else if (word != NULL) {
    *word = value;
  }
}

// For the end of whatever the word belongs to.
static inline void word_forget(const ompt_data *word) {
  if (__builtin_expect(words_are_shared, 0)) {
    words_store(word, 0);
  }
}

#endif
