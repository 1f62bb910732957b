// The slow paths of the rings: handing them out, waiting for space, and the wait at exit.
#include "ring.h"

#include "notice.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  WAKE_RECORDS = RING_RECORDS / 4,
  // A loop is described anew this often, in case the program has damaged its description.
  RESTATE_LOOP_RECORDS = 16 * RING_RECORDS,
  STALL_MS = 2000,       // a reader without a pulse for this long is taken for dead
  SPACE_WAIT_MS = 10000, // the longest wait for a reader that lives
  EXIT_GRACE_MS = 1000,  // for the spool, after the collector's time is up
  SPACE_POLL_US = 200,   //
};

enum state { CLOSED, OPEN, CLOSING };

// The program may scribble over the shared header, so whatever a writer relies on is here.
struct private_state {
  _Atomic int state;
  struct header *header;
  unsigned ring_count; // without the shared one
  _Atomic int rings_free;
  struct writer *shared;
  pthread_mutex_t shared_lock;
  _Atomic unsigned rings_used;
  _Atomic uint64_t tallied;
  _Atomic uint64_t stalled_at; // 1 + the pulse at which the reader was given up
  struct writer writers[MAX_RINGS];
};

__thread struct writer *thread_writer;
static THREAD_LOCAL uint64_t thread_joined;
static struct private_state *_Atomic rings;
static struct writer ringless;
static pthread_key_t release_key;
static bool (*reopen_rings)(void);

static void futex_wake(_Atomic uint32_t *word) {
  syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void rings_wake_reader(void) {
  atomic_fetch_add(&rings->header->wake, 1);
  futex_wake(&rings->header->wake);
}

// A bounded wait for the reader.
struct reader_wait {
  uint32_t pulse;
  uint64_t poll_us;
  uint64_t left_us;
  uint64_t silent_us;
};

static bool reader_was_given_up(void) {
  return atomic_load(&rings->stalled_at) == atomic_load(&rings->header->pulse) + 1ULL;
}

// Sleeps once, and returns false when the time is up or the reader has no pulse.
static bool wait_for_reader(struct reader_wait *wait) {
  _Atomic uint32_t *pulse = &rings->header->pulse;
  if (wait->left_us == 0 || reader_was_given_up()) {
    return false;
  }
  uint64_t before = clock_ticks(false);
  struct timespec nap = {.tv_nsec = (long)wait->poll_us * 1000};
  syscall(SYS_futex, pulse, FUTEX_WAIT, wait->pulse, &nap, NULL, 0);
  uint64_t slept = clock_awake_us(before);
  wait->left_us -= slept < wait->left_us ? slept : wait->left_us;

  uint32_t now = atomic_load(pulse);
  wait->silent_us = now == wait->pulse ? wait->silent_us + slept : 0;
  wait->pulse = now;
  if (wait->silent_us >= STALL_MS * 1000ULL) {
    atomic_store(&rings->stalled_at, now + 1ULL);
  }
  return true;
}

static uint64_t free_records(struct writer *writer) {
  // Acquire: the reader is done with the records before its tail.
  uint64_t tail = atomic_load_explicit(&writer->ring->tail, memory_order_acquire);
  if (tail >= writer->tail && tail <= writer->head) {
    writer->tail = tail;
  }
  return RING_RECORDS - (writer->head - writer->tail);
}

// During the wait at exit the runtime is already torn down, so other threads must not return
// into it: they could crash a program that was about to exit cleanly.
static void hold_while_closing(void) {
  while (atomic_load(&rings->state) == CLOSING) {
    usleep(1000);
  }
}

static bool find_space(struct writer *writer, unsigned count, enum margin margin) {
  hold_while_closing();
  if (!rings_are_open() || (writer->skipping_region && margin == MARGIN_INSIDE_REGION)) {
    return false;
  }
  uint64_t free = free_records(writer);
  if (RING_RECORDS - free >= WAKE_RECORDS && !reader_was_given_up()) {
    rings_wake_reader();
  }
  struct reader_wait wait = {.poll_us = SPACE_POLL_US, .left_us = SPACE_WAIT_MS * 1000ULL};
  while (free < MARGIN_TO_BEGIN + count && writer->stuck_tail != writer->tail + 1 &&
         wait_for_reader(&wait)) {
    free = free_records(writer);
  }
  if (wait.left_us == 0) { // the reader lives but is blocked: wait no more until it moves
    writer->stuck_tail = writer->tail + 1;
  }
  uint64_t stretch =
      free > MARGIN_TO_BEGIN && !writer->skipping_region ? free - MARGIN_TO_BEGIN : 0;
  stretch = stretch < WAKE_RECORDS / 2 ? stretch : WAKE_RECORDS / 2;
  atomic_store_explicit(&writer->limit, writer->head + stretch, memory_order_relaxed);
  return free >= margin + count;
}

void writer_join(uint64_t parallel) {
  struct writer *writer = thread_writer;
  thread_joined = parallel;
  if (writer != NULL && writer->ring != NULL) {
    writer->joins = parallel;
    atomic_store_explicit(&writer->limit, 0, memory_order_relaxed);
    // A run of polls may be open, and only a record ends it.
    if (parallel != 0 && writer->written != writer->joined_at) {
      writer_make_space(writer, 0, MARGIN_INSIDE_REGION);
    }
  }
}

static void announce_join(struct writer *writer) {
  writer_add(
      writer,
      (struct record){.time = writer_now(writer), .kind = RECORD_JOIN, .scope.id = writer->joins});
  writer->joins = 0;
  writer->joined_at = writer->written;
}

bool writer_make_space(struct writer *writer, unsigned count, enum margin margin) {
  if (writer->ring == NULL) {
    return false;
  }
  int saved_errno = errno;
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  bool found = find_space(writer, count + 2, margin); // for a join, and a measured word;
  if (found && writer->joins != 0) {
    announce_join(writer);
  }
  pthread_setcancelstate(cancel_state, NULL);
  errno = saved_errno;
  return found;
}

// Moves past the next slot of the ring, and returns it.
static inline struct record *take_slot(struct writer *writer) {
  uint64_t position = writer->head++;
  // The reader's core had this line last. Asking for it early hides the transfer.
  __builtin_prefetch(&writer->records[(position + 16) % RING_RECORDS], 1);
  return &writer->records[position % RING_RECORDS];
}

static void append(struct writer *writer, const struct record *record) {
  uint16_t seal = record_seal(writer->head);
  struct record *slot = take_slot(writer);
  *slot = *record;
  slot->seal = seal;
}

// Release: whoever sees the new head also sees the records before it.
static void publish(struct writer *writer) {
  atomic_store_explicit(&writer->ring->head, writer->head, memory_order_release);
}

void writer_open_times(struct writer *writer) {
  writer->times_seal = record_seal(writer->head);
  writer->times_used = 0;
  writer->times = take_slot(writer);
  *writer->times = (struct record){.seal = writer->times_seal, .kind = RECORD_TIMES};
  if (writer->head % RESTATE_LOOP_RECORDS == 0) {
    writer->expected = NULL;
  }
  publish(writer);
}

__attribute__((noinline)) static void enter_loop(struct writer *writer, unsigned length) {
  struct loop *loop = writer->loop;
  if (free_records(writer) <= MARGIN_TO_BEGIN + length + 1 ||
      !loop_learn(loop, writer->records, writer->head, length)) {
    return;
  }
  append(writer, &(struct record){.kind = RECORD_LOOP, .code = (int32_t)length});
  for (unsigned i = 0; i < length; i++) {
    append(writer, &loop->pass[i]);
  }
  writer->expected = loop->pass;
  writer->pass_end = loop->pass + length;
  writer_open_times(writer);
}

void writer_publish_slot(struct writer *writer, unsigned looping) {
  const struct record *record = take_slot(writer);
  struct loop *loop = writer->loop;
  writer->expected = NULL;
  writer->written++;
  unsigned length = loop != NULL && !loop_rests(loop) ? loop_notice(loop, record, looping) : 0;
  if (__builtin_expect(length != 0, 0)) {
    enter_loop(writer, length);
  }
  publish(writer);
}

bool writer_put(struct writer *writer, const struct record *record, enum margin margin,
                const char *text, size_t length) {
  length = length < MAX_TEXT ? length : MAX_TEXT;
  if (!writer_has_space(writer, 1 + (length + PAYLOAD_BYTES - 1) / PAYLOAD_BYTES, margin)) {
    return false;
  }
  for (size_t done = 0; done < length; done += PAYLOAD_BYTES) {
    struct record piece = {.looping = record->looping & LOOPING, .kind = RECORD_TEXT};
    piece.code = (int32_t)(length - done < PAYLOAD_BYTES ? length - done : PAYLOAD_BYTES);
    memcpy(piece.payload, text + done, (size_t)piece.code);
    writer_add(writer, piece);
  }
  struct record timed = *record;
  timed.time = writer_now(writer);
  writer_add(writer, timed);
  return true;
}

void rings_tally(unsigned index, uint64_t bytes) {
  if (!rings_are_open()) {
    return;
  }
  struct tally *tally = &rings->header->tallies[index];
  atomic_fetch_add(&tally->count, 1);
  atomic_fetch_add(&tally->bytes, bytes);
  atomic_fetch_add(&tally->check, TALLY_COUNT_FACTOR + bytes * TALLY_BYTES_FACTOR);
  atomic_fetch_add(&rings->tallied, 1);
}

static void release_writer(void *value) {
  struct writer *writer = value;
  thread_writer = NULL;
  writer->skipping_region = false;
  writer->joins = 0;
  writer_put(writer, &(struct record){.kind = RECORD_THREAD_END}, MARGIN_TO_END, NULL, 0);
  atomic_store(&writer->taken, false);
  atomic_fetch_add(&rings->rings_free, 1);
}

static void mark_used(const struct writer *writer) {
  unsigned used = atomic_load(&rings->rings_used);
  while (used <= writer->index &&
         !atomic_compare_exchange_weak(&rings->rings_used, &used, writer->index + 1)) {
  }
  do { // another thread may store an older value over ours; it then goes round again
    used = atomic_load(&rings->rings_used);
    atomic_store(&rings->header->rings_used, used);
  } while (used != atomic_load(&rings->rings_used));
}

static void announce(struct writer *writer) {
  mark_used(writer);
  int saved_errno = errno;
  struct record begin = {.kind = RECORD_THREAD_BEGIN, .code = (int32_t)syscall(SYS_gettid)};
  pthread_setspecific(release_key, writer);
  if (writer->loop == NULL) {
    void *loop = mmap(NULL, sizeof *writer->loop, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    writer->loop = loop != MAP_FAILED ? loop : NULL;
  }
  errno = saved_errno;
  writer->claims++;
  writer_put(writer, &begin, MARGIN_TO_END, NULL, 0);
}

static bool make_writable(const struct writer *writer) {
  int saved_errno = errno;
  bool writable =
      writer->claims > 0 ||
      mprotect(writer->records, RING_RECORDS * sizeof(struct record), PROT_READ | PROT_WRITE) == 0;
  errno = saved_errno;
  return writable;
}

struct writer *writer_claim(void) {
  if (!rings_are_open() && (reopen_rings == NULL || !reopen_rings())) {
    return &ringless;
  }
  if (thread_writer != NULL) { // reopening took one
    return thread_writer;
  }
  for (unsigned i = 0; i < rings->ring_count && atomic_load(&rings->rings_free) > 0; i++) {
    struct writer *writer = &rings->writers[i];
    if (!atomic_load(&writer->taken) && !atomic_exchange(&writer->taken, true)) {
      atomic_fetch_sub(&rings->rings_free, 1);
      if (make_writable(writer)) { // else it stays taken, so that nobody tries again
        announce(writer);
        thread_writer = writer;
        writer_join(thread_joined);
        return writer;
      }
    }
  }
  return &ringless;
}

void rings_put_shared(const struct record *record) {
  if (!rings_are_open() || rings->shared == NULL) {
    return;
  }
  pthread_mutex_lock(&rings->shared_lock);
  if (make_writable(rings->shared)) {
    if (rings->shared->claims == 0) {
      rings->shared->claims = 1;
      mark_used(rings->shared);
    }
    writer_put(rings->shared, record, MARGIN_TO_END, NULL, 0);
  }
  pthread_mutex_unlock(&rings->shared_lock);
}

bool rings_use_tsc(void) { return rings->writers[0].uses_tsc; }

bool rings_are_open(void) {
  struct private_state *state = rings;
  return state != NULL && atomic_load(&state->state) == OPEN;
}

void rings_forget(bool (*reopen)(void)) {
  thread_writer = NULL;
  thread_joined = 0;
  pthread_setspecific(release_key, NULL);
  reopen_rings = reopen;
}

bool rings_open(struct header *header) {
  struct private_state *state =
      mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (state == MAP_FAILED) {
    return false;
  }
  int error = madvise(state, sizeof *state, MADV_WIPEONFORK) != 0 ? errno
              : rings != NULL ? 0 // a forked child has its parent's key
                              : pthread_key_create(&release_key, release_writer);
  if (error != 0) {
    munmap(state, sizeof *state);
    errno = error;
    return false;
  }
  state->header = header;
  state->ring_count = header->ring_count - (header->ring_count > 1);
  state->rings_free = (int)state->ring_count;
  state->shared = header->ring_count > 1 ? &state->writers[state->ring_count] : NULL;
  pthread_mutex_init(&state->shared_lock, NULL);
  struct record *records = (struct record *)((char *)header + HEADER_BYTES);
  for (unsigned i = 0; i < header->ring_count; i++) {
    struct writer *writer = &state->writers[i];
    writer->index = i;
    writer->last_id = (uint64_t)i << ID_RING_SHIFT;
    writer->ring = &header->rings[i];
    writer->records = records + (size_t)i * RING_RECORDS;
    writer->uses_tsc = header->uses_tsc;
  }
  state->state = OPEN;
  rings = state;
  return true;
}

// Of a loop's records only the times are in the ring. They are taken to be those of the latest
// loop.
static double begins_per_time(const struct writer *writer) {
  unsigned begins = 0;
  unsigned words = 0;
  for (const struct record *r = writer->loop->pass; r < writer->pass_end; r++) {
    begins += r->flags & FLAG_BEGIN;
    words += r->time >> MAX_COUNTERS * STRIDE_BITS != 0 ? 2 : 1;
  }
  return (double)begins / words;
}

static uint64_t count_unread_begins(const struct writer *writer) {
  uint64_t head = atomic_load(&writer->ring->head);
  uint64_t tail = atomic_load(&writer->ring->tail);
  uint64_t begins = 0;
  uint64_t times = 0;
  for (uint64_t at = tail; head - tail <= RING_RECORDS && at < head; at++) {
    const struct record *record = &writer->records[at % RING_RECORDS];
    begins += record->flags & FLAG_BEGIN;
    times += record->kind == RECORD_TIMES ? (uint32_t)record->code : 0;
    at += record->kind == RECORD_LOOP ? (uint32_t)record->code : 0;
  }
  return begins +
         (writer->pass_end != NULL ? (uint64_t)((double)times * begins_per_time(writer)) : 0);
}

void rings_close(int exit_status, unsigned mpi_state, uint64_t timeout_ms) {
  int open = OPEN;
  if (!rings_are_open() || !atomic_compare_exchange_strong(&rings->state, &open, CLOSING)) {
    return;
  }
  // A signal handler that runs during the wait must not be held for this very thread.
  thread_writer = &ringless;
  for (unsigned i = 0; i < MAX_RINGS; i++) {
    atomic_store_explicit(&rings->writers[i].limit, 0, memory_order_relaxed);
  }
  struct header *header = rings->header;
  atomic_store(&header->mpi_state, mpi_state);
  atomic_store(&header->exit, (uint64_t)EXIT_MARK << 32 | (uint8_t)exit_status);
  rings_wake_reader();

  struct reader_wait wait = {.poll_us = LONGEST_NAP_US,
                             .left_us = (timeout_ms + EXIT_GRACE_MS) * 1000};
  while (atomic_load(&header->pulse) != PULSE_DONE && wait_for_reader(&wait)) {
  }
  bool silent = reader_was_given_up() || wait.silent_us >= EXIT_GRACE_MS * 900ULL;
  if (atomic_load(&header->pulse) != PULSE_DONE && silent) {
    unsigned long long lost = atomic_load(&rings->tallied);
    for (unsigned i = 0; i < atomic_load(&rings->rings_used); i++) {
      lost += count_unread_begins(&rings->writers[i]);
    }
    notice("the sidecar was killed or stopped, and the program ran on without it; "
           "about %llu spans were lost",
           lost + 1); // the process span is one
  }
  atomic_store(&rings->state, CLOSED);
}
