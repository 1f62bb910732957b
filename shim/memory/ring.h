// The writing end of the rings. Each thread has its own, so the fast path shares nothing.
#ifndef OMPTEL_RING_H
#define OMPTEL_RING_H

#include "layout.h"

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
  uint64_t next_id;  // ids come in blocks, which end at a multiple of ID_BLOCK
  bool uses_tsc;
  bool skipping_region; // its begin found no space, so all of it is only counted
  uint64_t tail;
  uint64_t stuck_tail; // 1 + the tail at which a wait for space ran out
  uint64_t joins;      // a parallel region that the next record must announce first
  uint64_t joined_at;  // head, after the last such announcement
  unsigned index;      // below MAX_RINGS: for other per-thread tables,
  unsigned claims;     // which start afresh when this changes
  _Atomic bool taken;
};

enum { ID_BLOCK = 1024, LONGEST_NAP_US = 100000 };

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

extern THREAD_LOCAL struct writer *thread_writer;

// Prepares the writers of a mapped header. On failure it sets errno.
bool rings_open(struct header *header);
// False before rings_open, in a forked child, and after rings_close.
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
void writer_renew_ids(struct writer *writer);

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

static inline bool writer_has_space(struct writer *writer, unsigned count, enum margin margin) {
  uint64_t limit = atomic_load_explicit(&writer->limit, memory_order_relaxed);
  return __builtin_expect(writer->head + count <= limit, 1) ||
         writer_make_space(writer, count, margin);
}

// Starts the next record, for which there must be space. The caller fills in its payload. Without
// a time, it only prepares the reader for a record that follows.
static inline struct record *writer_next_untimed(struct writer *writer, unsigned kind,
                                                 unsigned flags, int32_t code) {
  uint64_t position = writer->head++;
  struct record *record = &writer->records[position % RING_RECORDS];
  // The reader's core had this line last. Asking for it early hides the transfer.
  __builtin_prefetch(&writer->records[(position + 16) % RING_RECORDS], 1);
  record->time = 0;
  record->seal = record_seal(position);
  record->kind = (uint8_t)kind;
  record->flags = (uint8_t)flags;
  record->code = code;
  return record;
}

static inline struct record *writer_next(struct writer *writer, unsigned kind, unsigned flags,
                                         int32_t code) {
  uint64_t time = clock_ticks(writer->uses_tsc);
  struct record *record = writer_next_untimed(writer, kind, flags, code);
  record->time = time;
  return record;
}

// Release: whoever sees the new head also sees the records before it.
static inline void writer_publish(struct writer *writer) {
  atomic_store_explicit(&writer->ring->head, writer->head, memory_order_release);
}

// Unique in the process, and never 0. Only for a writer with a ring.
static inline uint64_t writer_new_id(struct writer *writer) {
  if (__builtin_expect(writer->next_id % ID_BLOCK == 0, 0)) {
    writer_renew_ids(writer);
  }
  return writer->next_id++;
}

#endif
