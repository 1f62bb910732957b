#include "buffers.h"

#include "activity.h"
#include "flusher.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

// A buffer comes back only when all the work in it has ended, so it is small: some 200 operations.
// With all of them out, CUPTI drops records and counts them.
enum { BUFFER_BYTES = 1 << 16, MAX_BUFFERS = 4096 };

// An older CUPTI crashes when it is refused a buffer. So recording is paused while some are left,
// and if those run out too it gets the spare one, which is never read.
enum { PAUSE_AT = MAX_BUFFERS - 256, RESUME_AT = MAX_BUFFERS / 2 };
static _Alignas(uint64_t) uint8_t spare[BUFFER_BYTES];
static _Atomic int on_loan;
static atomic_flag switching = ATOMIC_FLAG_INIT; // a thread turns recording on or off

static struct loan {
  _Atomic uint64_t since; // 0 if the entry is free
  uint8_t *_Atomic buffer;
} loans[MAX_BUFFERS];

static __thread uint64_t last_lent;
static __thread size_t last_records;

// While a thread always has a kernel in flight, CUPTI returns its buffer only once that is full.
// So a thread that fills buffers slowly gets ones that are full after a few operations.
static size_t records_for_next(uint64_t since_last) {
  enum { FEWEST = 16, GROWTH = 4, MOST = BUFFER_BYTES / 16 };
  if (last_records == 0 || since_last > FLUSH_PERIOD) {
    last_records = FEWEST;
  } else if (since_last < FLUSH_PERIOD / GROWTH && last_records < MOST) {
    last_records *= GROWTH;
  }
  return last_records;
}

static struct loan *new_loan(uint64_t now) {
  for (struct loan *loan = loans; loan < loans + MAX_BUFFERS; loan++) {
    if (loan->since == 0 && atomic_compare_exchange_strong(&loan->since, &(uint64_t){0}, now)) {
      return loan;
    }
  }
  return NULL;
}

// From malloc: a profiler that takes over CUPTI without asking will free what it is handed.
void buffers_lend(uint8_t **buffer, size_t *bytes, size_t *max_records) {
  int saved_errno = errno;
  uint64_t now = monotonic_ns();
  *max_records = records_for_next(now - last_lent);
  last_lent = now;
  struct loan *loan = new_loan(last_lent);
  *buffer = loan != NULL ? malloc(BUFFER_BYTES) : NULL;
  if (*buffer != NULL) {
    loan->buffer = *buffer;
    on_loan++;
  } else if (loan != NULL) {
    loan->since = 0;
  }
  if (*buffer == NULL && !takes_null_buffer(cupti.version)) {
    *buffer = spare;
  }
  *bytes = *buffer != NULL ? BUFFER_BYTES : 0;
  errno = saved_errno;
}

void buffers_take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                       size_t valid_bytes) {
  (void)context, (void)stream, (void)bytes;
  if (buffer == NULL || buffer == spare) {
    return;
  }
  int saved_errno = errno;
  activity_write(buffer, valid_bytes);
  for (struct loan *loan = loans; loan < loans + MAX_BUFFERS; loan++) {
    if (loan->buffer == buffer) {
      loan->buffer = NULL;
      loan->since = 0;
      on_loan--;
      free(buffer);
      break;
    }
  }
  errno = saved_errno;
}

void buffers_throttle(void) {
  static _Atomic bool paused;
  if (takes_null_buffer(cupti.version) || (paused ? on_loan > RESUME_AT : on_loan < PAUSE_AT) ||
      atomic_flag_test_and_set(&switching)) {
    return;
  }
  paused = on_loan > RESUME_AT;
  session_record(!paused);
  atomic_flag_clear(&switching);
}

// The flag stays set, so that the throttle never switches recording again.
void buffers_stop_recording(void) {
  enum { PATIENCE_MS = 1000 };
  for (int waited = 0; atomic_flag_test_and_set(&switching) && waited < PATIENCE_MS; waited++) {
    usleep(1000);
  }
  session_record(false);
}

uint64_t buffers_oldest(uint64_t now) {
  for (const struct loan *loan = loans; loan < loans + MAX_BUFFERS; loan++) {
    uint64_t since = loan->since;
    now = since != 0 && since < now ? since : now;
  }
  return now;
}

uint64_t buffers_last_lent_here(void) { return last_lent; }
