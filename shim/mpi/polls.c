#include "polls.h"

#include <pthread.h>

enum {
  // Polls that are further apart than this are all timed, and closer ones about this often.
  SAMPLE_TICKS = 1 << 14,
  MAX_STRIDE = 251, // a prime, which a loop over a few requests does not fall in step with
  // How stale a run can be when the program is killed.
  REPORT_TICKS = 1 << 24,
};

static struct poller idle = {.position = &(const uint64_t){1}};
THREAD_LOCAL struct poller *thread_poller = &idle;

// A thread beyond these has no ring either.
static struct poller pollers[MAX_RINGS];
static pthread_mutex_t ending = PTHREAD_MUTEX_INITIALIZER;

static uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

static bool report(const struct poller *poller, struct run *run, uint8_t flags) {
  union draft draft = {.record = {.kind = RECORD_MPI_POLLS, .flags = flags, .code = run->function}};
  draft.polls = (struct mpi_polls){
      .run = (poller - pollers) * MAX_RUNS + (run - poller->runs),
      .path = run->path,
      .code = (uintptr_t)run->code,
      .started = run->started,
      .ended = run->ended,
      .count = run->count,
      .ticks = run->ticks,
  };
  run->reported = run->ended;
  return host->put(&draft.record, flags == FLAG_END ? MARGIN_TO_END : MARGIN_TO_BEGIN, NULL, 0);
}

// Takes each poll since the last timed one, and up to `now`, to have lasted `ticks`.
static uint64_t add_polls(struct run *run, uint64_t ticks, uint64_t now) {
  uint64_t added = least((run->count - run->timed_count) * ticks, now - run->ended);
  run->ticks += added;
  run->timed_count = run->count;
  return added;
}

static uint64_t mean_ticks(const struct run *run) { return run->ticks / run->timed_count; }

static void end_runs(struct poller *poller) {
  for (struct run *run = poller->runs; run < poller->runs + poller->open; run++) {
    run->ended += add_polls(run, mean_ticks(run), host->ticks());
    report(poller, run, FLAG_END);
  }
  poller->open = 0;
}

void polls_end_runs(void) {
  if (polls_have_runs()) {
    end_runs(thread_poller);
  }
}

void polls_end_all_runs(void) {
  pthread_mutex_lock(&ending);
  for (struct poller *poller = pollers; poller < pollers + MAX_RINGS; poller++) {
    if (poller->taken) {
      end_runs(poller);
    }
  }
  pthread_mutex_unlock(&ending);
}

static void release_poller(void *own) {
  struct poller *poller = own;
  pthread_mutex_lock(&ending);
  end_runs(poller);
  poller->taken = false;
  pthread_mutex_unlock(&ending);
  thread_poller = &idle;
}

// Unlike a key's destructor, this one runs while the thread still has its ring.
int at_thread_exit(void (*destructor)(void *), void *object,
                   void *module) __asm__("__cxa_thread_atexit_impl");

static struct poller *claim_poller(void) {
  for (struct poller *poller = pollers; poller < pollers + MAX_RINGS; poller++) {
    if (!poller->taken && !atomic_exchange(&poller->taken, true)) {
      at_thread_exit(release_poller, poller, pollers);
      poller->position = host->position();
      return poller;
    }
  }
  return &idle;
}

static void begin_run(struct run first) {
  struct poller *poller = thread_poller != &idle ? thread_poller : (thread_poller = claim_poller());
  if (poller == &idle) {
    host->count_lost();
    return;
  }
  if (!polls_are_unbroken() || poller->open == MAX_RUNS) {
    end_runs(poller);
  }
  first.path = host->find_callers();
  poller->runs[poller->open] = first;
  host->note_code(first.code);
  if (report(poller, &poller->runs[poller->open], FLAG_BEGIN)) {
    poller->open++;
  } else {
    host->count_lost();
  }
  poller->position = host->position();
  polls_skip_records();
}

struct poll poll_begin_timed(struct run *run) {
  if (tracing_is_paused()) {
    polls_end_runs();
    return (struct poll){NULL, 0};
  }
  return (struct poll){run, host->ticks()};
}

void polls_count_timed(int function, const void *code, uint64_t started) {
  uint64_t now = host->ticks();
  struct run *run = polls_are_unbroken() ? polls_find_run(function, code) : NULL;
  if (run == NULL) {
    begin_run((struct run){code, function, .count = 1, .timed_count = 1, .started = started,
                           .ended = now, .ticks = now - started});
    return;
  }
  run->count++;
  // Past each power of two, so that a short run is not stale by more than about half.
  bool doubled = (run->count ^ run->timed_count) > run->timed_count;
  uint64_t period = (now - run->ended) / (run->count - run->timed_count);
  add_polls(run, now - started, now);
  run->ended = now;
  // The stride grows slowly, so that a short run is timed whole.
  run->next_timed =
      run->count + least(least(SAMPLE_TICKS / (period + 1), run->count / 4), MAX_STRIDE);
  if (doubled || now - run->reported > REPORT_TICKS) {
    report(thread_poller, run, 0);
    polls_skip_records();
  }
}

uint64_t poll_start_time(struct poll poll) {
  if (poll.started != 0 || poll.run == NULL) {
    return poll.started;
  }
  return host->ticks() - mean_ticks(poll.run);
}
