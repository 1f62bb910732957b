// Notices that a thread's records repeat. From then on the thread writes only their times, and the
// sidecar can add up many passes of the loop before it decodes one. Only ring.h uses this.
#ifndef OMPTEL_LOOP_H
#define OMPTEL_LOOP_H

#include "layout.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

enum { CONTEXT_BITS = 13 };

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

// A thread's private memory for finding its loop. Pages that a short loop does not need stay
// untouched.
struct loop {
  // The records that the next pass should bring. Each one's time holds its pattern.
  struct record pass[MAX_PASS];
  // A hash of each recent record without its counters, whose low byte is its enum looping.
  uint32_t keys[2 * MAX_PASS];
  // When each run of a few keys was last seen.
  uint16_t last_seen[1 << CONTEXT_BITS];
  uint32_t seen, context;
  // The last `matched` keys were equal to those `distance` before them.
  uint32_t distance, matched;
  // The records that were searched since the last loop, and how many more the search rests for.
  uint64_t in_vain, resting;
};

static inline unsigned loop_counters(unsigned looping) { return looping & LOOPING_COUNTERS; }

// Returns 1 more than the index of the measured word, or 0 if there is none.
static inline unsigned loop_measured(unsigned looping) { return (looping / LOOPING_MEASURES) % 8; }

// The kind, flags and code as one word.
static inline uint64_t loop_identity(const struct record *record) {
  return (uint64_t)(uint32_t)record->code << 32 | (uint32_t)record->flags << 24 |
         (uint32_t)record->kind << 16;
}

// The same in one load, for a record that is in memory.
static inline uint64_t loop_stored_identity(const struct record *record) {
  uint64_t word;
  memcpy(&word, (const char *)record + offsetof(struct record, seal), sizeof word);
  return word >> 16 << 16;
}

// Says whether the record is the expected one, and if so makes that the one of the next pass.
ALWAYS_INLINE bool loop_matches(struct record *expected, const struct record *record) {
  uint64_t difference = loop_stored_identity(expected) ^ loop_identity(record);
#pragma GCC unroll 6
  for (unsigned i = 0; i < PAYLOAD_WORDS; i++) {
    difference |=
        i + 1 == loop_measured(record->looping) ? 0 : expected->words[i] ^ record->words[i];
  }
  if (__builtin_expect(difference != 0, 0)) {
    return false;
  }
#pragma GCC unroll 3
  for (unsigned i = 0; i < loop_counters(record->looping); i++) {
    expected->words[i] += (expected->time >> i * STRIDE_BITS) % (1 << STRIDE_BITS);
  }
  return true;
}

// Takes each record that is written in full. Returns the length of a pass once the latest records
// have been two passes of a loop, and otherwise 0.
unsigned loop_notice(struct loop *loop, const struct record *record, unsigned looping);

// Says that the search skips this record, because it has long found nothing.
static inline bool loop_rests(struct loop *loop) {
  bool rests = loop->resting > 0;
  loop->resting -= rests;
  return rests;
}

// Fills loop->pass from the last two passes in a ring. Returns false if they do not give a pattern.
bool loop_learn(struct loop *loop, const struct record *ring, uint64_t head, unsigned length);

#endif
