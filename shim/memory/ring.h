// The writing end of the rings. Each thread has its own, so the fast path shares nothing.
#ifndef OMPTEL_RING_H
#define OMPTEL_RING_H

#include "layout.h"
#include "loop.h"

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

// How many records a write must leave free. When the reader has stalled, new work is refused
// first, so that what was begun can still be ended.
enum margin { MARGIN_TO_END = 0, MARGIN_INSIDE_REGION = 512, MARGIN_TO_BEGIN = 4096 };

// A thread's private state. A forked child finds it zeroed, and so has no ring.
struct writer {
  _Alignas(128) uint64_t head;
  _Atomic uint64_t limit; // up to here records need no look at the reader
  struct record *records;
  struct ring *ring; // NULL if the thread has none
  uint64_t written;  // counts the records, also those of which only the time was written
  uint64_t last_id;
  // While the thread is in a loop: the record that should come next, the end of the pass, and the
  // RECORD_TIMES that is being filled, with the number of its words in use.
  struct record *expected, *pass_end, *times;
  int32_t times_used;
  uint16_t times_seal;
  struct loop *loop; // NULL if there was no memory for it
  bool uses_tsc;
  bool skipping_region; // its begin found no space, so all of it is only counted
  uint64_t tail;
  uint64_t stuck_tail; // 1 + the tail at which a wait for space ran out
  uint64_t joins;      // a parallel region that the next record must announce first
  uint64_t joined_at;  // written, after the last such announcement
  unsigned index;      // below MAX_RINGS: for other per-thread tables,
  unsigned claims;     // which start afresh when this changes
  _Atomic bool taken;
};

enum { ID_RING_SHIFT = 48, LONGEST_NAP_US = 100000 };

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

extern THREAD_LOCAL struct writer *thread_writer;

// Prepares the writers of a mapped header. On failure it sets errno.
bool rings_open(struct header *header);
// For a forked child. Its first record will call reopen, which says whether it has called
// rings_open.
void rings_forget(bool (*reopen)(void));
// False before rings_open, after rings_close, and in a forked child that has recorded nothing yet.
bool rings_are_open(void);
// Ends writing, waits at most timeout_ms for the sidecar, and reports if that has gone.
void rings_close(int exit_status, unsigned mpi_state, uint64_t timeout_ms);

void rings_wake_reader(void);

bool rings_use_tsc(void);

// Says that the calling thread now works in another's parallel region. That is recorded only if
// the thread records something there or did in the region before, and takes no ring.
void writer_join(uint64_t parallel);
struct writer *writer_claim(void);
bool writer_make_space(struct writer *writer, unsigned count, enum margin margin);
// Hands over the slot at the head, which the caller has filled.
void writer_publish_slot(struct writer *writer, unsigned looping);
void writer_open_times(struct writer *writer);

// Writes a record, after its text if there is any. Returns false if there was no space.
bool writer_put(struct writer *writer, const struct record *record, enum margin margin,
                const char *text, size_t length);
// The same for a thread without a ring, through the one that they share. It takes a lock.
void rings_put_shared(const struct record *record);
// Counts what could not be recorded.
void rings_tally(unsigned index, uint64_t bytes);

// Never NULL: a thread without a ring gets a writer that has no space, and asks again next time.
static inline struct writer *writer_current(void) {
  struct writer *writer = thread_writer;
  return __builtin_expect(writer != NULL, 1) ? writer : writer_claim();
}

static inline uint64_t clock_ticks(bool uses_tsc) {
#ifdef __x86_64__
  if (__builtin_expect(uses_tsc, 1)) {
    return __builtin_ia32_rdtsc();
  }
#endif
  (void)uses_tsc;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// The length of a nap that began at this monotonic time, leaving out a stop of the whole job.
static inline uint64_t clock_awake_us(uint64_t before) {
  uint64_t slept = (clock_ticks(false) - before) / 1000 + 1;
  return slept < 2ULL * LONGEST_NAP_US ? slept : 2ULL * LONGEST_NAP_US;
}

// Says that there is space for any margin, with no look at the reader.
static inline bool writer_has_space_at_hand(const struct writer *writer, unsigned count) {
  uint64_t limit = atomic_load_explicit(&writer->limit, memory_order_relaxed);
  return __builtin_expect(writer->head + count <= limit, 1);
}

static inline bool writer_has_space(struct writer *writer, unsigned count, enum margin margin) {
  return writer_has_space_at_hand(writer, count) || writer_make_space(writer, count, margin);
}

// Two fields of a payload as one of its words. A word that is stored in halves and then compared
// whole stalls the processor for as long as reading the clock takes.
static inline uint64_t word_of(int32_t first, int32_t second) {
  return (uint32_t)first | (uint64_t)(uint32_t)second << 32;
}

static inline uint64_t writer_now(const struct writer *writer) {
  return clock_ticks(writer->uses_tsc);
}

// Release: whoever sees the new count also sees the word.
static inline void writer_add_word(struct writer *writer, uint64_t word) {
  if (writer->times_used == PAYLOAD_WORDS) {
    writer_open_times(writer);
  }
  writer->times->words[writer->times_used++] = word;
  __atomic_store_n(&writer->times->code, writer->times_used, __ATOMIC_RELEASE);
}

// Says whether the thread is in a loop whose next record is this one. Then writer_add_time must
// follow. If the program has written over the ring, the reader no longer knows the loop.
ALWAYS_INLINE bool writer_expects(struct writer *writer, const struct record *record) {
  return __builtin_expect(writer->expected != NULL && writer->times->seal == writer->times_seal &&
                              loop_matches(writer->expected, record),
                          1);
}

ALWAYS_INLINE void writer_add_time(struct writer *writer, const struct record *record) {
  struct record *next = writer->expected + 1;
  writer->expected = next == writer->pass_end ? writer->loop->pass : next;
  writer->written++;
  writer_add_word(writer, record->time);
  if (loop_measured(record->looping) != 0) {
    writer_add_word(writer, record->words[loop_measured(record->looping) - 1]);
  }
}

// Writes a record, for which there must be space. The caller gives it its time from writer_now, or
// none if it only prepares the reader for a record that follows.
ALWAYS_INLINE void writer_add(struct writer *writer, struct record record) {
  if (writer_expects(writer, &record)) {
    writer_add_time(writer, &record);
    return;
  }
  // Word by word, so that the record goes from registers to the ring with no copy between.
  struct record *slot = &writer->records[writer->head % RING_RECORDS];
  uint64_t identity = loop_identity(&record) | record_seal(writer->head);
  slot->time = record.time;
  memcpy((char *)slot + offsetof(struct record, seal), &identity, sizeof identity);
#pragma GCC unroll 6
  for (unsigned i = 0; i < PAYLOAD_WORDS; i++) {
    slot->words[i] = record.words[i];
  }
  writer_publish_slot(writer, record.looping);
}

// Unique in the process, and never 0. Only for a writer with a ring.
static inline uint64_t writer_new_id(struct writer *writer) { return ++writer->last_id; }

#endif
