// Counts runs of polls that found nothing. A thread has one run for each site that it polls at,
// and they all end when it writes any other record.
#ifndef OMPTEL_MPI_POLLS_H
#define OMPTEL_MPI_POLLS_H

#include "tracing.h"

enum { MAX_RUNS = 16 };

struct run {
  const void *code;
  int function;
  uint32_t path;
  uint64_t count;
  uint64_t next_timed; // the count that the next poll to be timed brings
  // As of the last poll that was timed.
  uint64_t timed_count, started, ended, ticks;
  uint64_t reported; // when the sidecar was last told
};

struct poller {
  _Alignas(128) const uint64_t *position; // in the thread's ring,
  uint64_t own_position;                  // and what it is if only the runs have written there
  int open;
  _Atomic bool taken;
  struct run runs[MAX_RUNS];
};

// Never NULL: until it polls, a thread has one with no runs.
extern THREAD_LOCAL struct poller *thread_poller;

struct poll {
  struct run *run;  // NULL if it continues none
  uint64_t started; // 0 if it is not timed
};

// Ends the calling thread's runs, or those of all threads, of which none may be inside MPI.
void polls_end_runs(void);
void polls_end_all_runs(void);

// During a pause it ends the runs instead, and the poll is neither timed nor counted.
struct poll poll_begin_timed(struct run *run);
void polls_count_timed(int function, const void *code, uint64_t started);

// Returns when a poll that has just ended began. For one that was not timed, it is an estimate.
uint64_t poll_start_time(struct poll poll);

static inline bool polls_have_runs(void) { return thread_poller->open > 0; }

static inline bool polls_are_unbroken(void) {
  return *thread_poller->position == thread_poller->own_position;
}

// Lets the runs go on past what the thread has just written.
static inline void polls_skip_records(void) {
  thread_poller->own_position = *thread_poller->position;
}

static inline struct run *polls_find_run(int function, const void *code) {
  struct run *run = thread_poller->runs;
  for (int left = thread_poller->open; left > 0; left--, run++) {
    if (LIKELY(run->code == code && run->function == function)) {
      return run;
    }
  }
  return NULL;
}

static inline struct poll poll_begin(int function, const void *code) {
  struct run *run = LIKELY(polls_are_unbroken()) ? polls_find_run(function, code) : NULL;
  if (LIKELY(run != NULL && run->count + 1 < run->next_timed && !tracing_is_paused())) {
    return (struct poll){run, 0};
  }
  return poll_begin_timed(run);
}

static inline void poll_found_nothing(struct poll poll, int function, const void *code) {
  if (!LIKELY(poll.started == 0)) {
    polls_count_timed(function, code, poll.started);
  } else if (LIKELY(poll.run != NULL)) {
    poll.run->count++;
  }
}

#endif
