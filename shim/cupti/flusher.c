#include "flusher.h"

#include "activity.h"
#include "buffers.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SECOND = 1000 * MILLISECOND };

// Both count requests, and are futexes.
static _Atomic uint32_t asked;
static _Atomic uint32_t done;
static _Atomic bool force;
static _Atomic bool busy;
static _Atomic bool periodic = true;

static void wait_for_change(_Atomic uint32_t *word, uint32_t value, uint64_t nanoseconds) {
  struct timespec limit = {(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &limit, NULL, 0);
}

static void wake(_Atomic uint32_t *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

static void flush(bool forced) {
  uint64_t began = monotonic_ns();
  cupti.ActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  buffers_throttle();
  activity_count_dropped();
  activity_write_progress(buffers_oldest(began));
}

// cuptiActivityFlushPeriod would not do: it returns only buffers that are full.
static void *run(void *unused) {
  (void)unused;
  pthread_setname_np(pthread_self(), "omptel-cupti");
  for (;;) {
    wait_for_change(&asked, done, FLUSH_PERIOD);
    uint32_t requests = asked;
    if (requests != done || periodic) {
      busy = true;
      flush(atomic_exchange(&force, false));
      busy = false;
      done = requests;
      wake(&done);
    }
  }
  return NULL;
}

int flusher_start(void) {
  pthread_t thread;
  int error = pthread_create(&thread, NULL, run, NULL);
  return error != 0 ? error : pthread_detach(thread);
}

bool flusher_flush(bool forced, uint64_t patience) {
  if (forced) {
    force = true;
  }
  uint32_t request = ++asked;
  wake(&asked);
  uint64_t deadline = monotonic_ns() + patience;
  for (;;) {
    uint32_t served = done;
    uint64_t now = monotonic_ns();
    if ((int32_t)(served - request) >= 0) {
      return true;
    }
    if (now >= deadline) {
      return false;
    }
    wait_for_change(&done, served, deadline - now);
  }
}

bool flusher_is_busy(void) { return busy; }

void flusher_end_period(void) { periodic = false; }
