#include "loop.h"

// A short inner loop is not worth following, and so becomes part of the loop around it.
enum { MIN_MATCHED = 256, KEYS = 2 * MAX_PASS };

// One search is long enough to find the longest loop. From the second that fails, the thread rests
// between searches, for longer each time. In the end it searches a sixteenth of its records, and so
// may find a new loop half a million records late.
enum { SEARCH_RECORDS = 4 * MAX_PASS, LONGEST_REST = 15 * SEARCH_RECORDS };

static uint32_t key_of(const struct record *record, unsigned looping) {
  unsigned counters = loop_counters(looping);
  unsigned measured = loop_measured(looping);
  uint64_t hash = loop_stored_identity(record);
#pragma GCC unroll 6
  for (unsigned i = 0; i < PAYLOAD_WORDS; i++) {
    hash = (hash << 11 | hash >> 53) + (i < counters || i + 1 == measured ? 0 : record->words[i]);
  }
  hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
  return (uint32_t)(hash >> 40) << 8 | (uint8_t)looping;
}

// A distance is kept for as long as it fits. After an inner loop, the first record that differs was
// last seen one pass of the outer loop ago, and that distance fits the inner loop too.
unsigned loop_notice(struct loop *loop, const struct record *record, unsigned looping) {
  if (++loop->in_vain % SEARCH_RECORDS == 0) {
    uint64_t rest = 4 * (loop->in_vain - SEARCH_RECORDS);
    loop->resting = rest < LONGEST_REST ? rest : LONGEST_REST;
  }
  if ((looping & LOOPING) == 0 || loop->resting > 0) {
    loop->matched = 0;
    return 0;
  }
  uint32_t key = key_of(record, looping);
  uint32_t now = loop->seen++;
  loop->context = loop->context << 2 ^ key >> 8;
  uint16_t *last_seen = &loop->last_seen[loop->context * 0x9e3779b1 >> (32 - CONTEXT_BITS)];
  if (loop->matched > 0 && loop->keys[(now - loop->distance) % KEYS] == key) {
    loop->matched++;
  } else {
    loop->distance = (uint16_t)(now - *last_seen);
    loop->matched =
        loop->distance - 1 < MAX_PASS && loop->keys[(now - loop->distance) % KEYS] == key;
  }
  loop->keys[now % KEYS] = key;
  *last_seen = (uint16_t)now;
  if (loop->matched < MIN_MATCHED || loop->matched < 2 * loop->distance) {
    return 0;
  }
  loop->matched = 0;
  loop->in_vain = 0;
  return loop->distance;
}

bool loop_learn(struct loop *loop, const struct record *ring, uint64_t head, unsigned length) {
  for (unsigned i = 0; i < length; i++) {
    uint8_t looping = (uint8_t)loop->keys[(loop->seen - length + i) % KEYS];
    const struct record *earlier = &ring[(head - 2ULL * length + i) % RING_RECORDS];
    struct record *next = &loop->pass[i];
    *next = ring[(head - length + i) % RING_RECORDS];
    next->time = (uint64_t)loop_measured(looping) << MAX_COUNTERS * STRIDE_BITS;
    for (unsigned word = 0; word < loop_counters(looping); word++) {
      uint64_t stride = next->words[word] - earlier->words[word];
      if (stride >> STRIDE_BITS != 0) {
        return false;
      }
      next->words[word] += stride;
      next->time |= stride << word * STRIDE_BITS;
    }
  }
  return true;
}
