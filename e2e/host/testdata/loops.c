// Parallel regions that time themselves. Each prints its line, its time, its threads' time spent
// waiting, and their time without a core, in nanoseconds.
#include "queued.h"

#include <omp.h>
#include <stdio.h>
#include <unistd.h>

enum { THREADS = 3, MS = 1000 };

static double waited[THREADS], arrived[THREADS], queued;

static void show(int line, double start) {
  double end = omp_get_wtime();
  double wait = 0;
  for (int i = 0; i < THREADS; i++) {
    wait += waited[i] + end - arrived[i];
    waited[i] = 0;
  }
  double before = queued;
  queued = queued_nanoseconds();
  printf("%d %.0f %.0f %.0f\n", line, (end - start) * 1e9, wait * 1e9, queued - before);
}

static void uneven(void) {
  double start = omp_get_wtime();
  int line = __LINE__ + 1;
#pragma omp parallel for num_threads(THREADS) schedule(static, 1)
  for (int i = 0; i < THREADS; i++) {
    usleep((1 + i) * 200 * MS);
    arrived[i] = omp_get_wtime();
  }
  show(line, start);
}

static void with_barrier(void) {
  double start = omp_get_wtime();
  int line = __LINE__ + 1;
#pragma omp parallel num_threads(THREADS)
  {
    int me = omp_get_thread_num();
    usleep(me == 1 ? 400 * MS : 0);
    double before = omp_get_wtime();
#pragma omp barrier
    waited[me] = omp_get_wtime() - before;
    usleep(200 * MS);
    arrived[me] = omp_get_wtime();
  }
  show(line, start);
}

static void nap_in_task(int microseconds) {
  double before = omp_get_wtime();
  usleep(microseconds);
  waited[omp_get_thread_num()] -= omp_get_wtime() - before;
}

// A thread that runs a task at the barrier is not waiting.
static void with_tasks(void) {
  double start = omp_get_wtime();
  int line = __LINE__ + 1;
#pragma omp parallel num_threads(THREADS)
  {
    for (int i = 0; omp_get_thread_num() == 0 && i < THREADS + 1; i++) {
#pragma omp task
      nap_in_task(300 * MS);
    }
    arrived[omp_get_thread_num()] = omp_get_wtime();
  }
  show(line, start);
}

// A task that sleeps on another thread than the one that waits for it. The waiter is a task too.
static void await_a_sleeper(int in_group) {
  static _Atomic int has_begun;
  has_begun = 0;
#pragma omp taskgroup
  {
#pragma omp task
    {
      has_begun = 1;
      nap_in_task(300 * MS);
    }
    double spinning = omp_get_wtime();
    for (int tries = 0; !has_begun && tries < 200; tries++) {
      usleep(MS);
    }
    waited[omp_get_thread_num()] -= omp_get_wtime() - spinning;
#pragma omp task // which the waiting thread may run itself
    nap_in_task(50 * MS);
    if (!in_group) {
#pragma omp taskwait
    }
  }
}

static void with_waits_for_tasks(void) {
  kmp_set_blocktime(2000); // LLVM does not always wake a sleeping thread for a task
  double start = omp_get_wtime();
  int line = __LINE__ + 1;
#pragma omp parallel num_threads(THREADS)
  {
    if (omp_get_thread_num() == 0) {
#pragma omp task
      {
        await_a_sleeper(0);
        await_a_sleeper(1);
        nap_in_task(100 * MS);
      }
    }
    arrived[omp_get_thread_num()] = omp_get_wtime();
  }
  show(line, start);
}

int main(void) {
#pragma omp parallel num_threads(THREADS) // starts the threads
  usleep(MS);
  uneven();
  with_barrier();
  with_tasks();
  with_waits_for_tasks();
}
