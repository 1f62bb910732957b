// Parallel regions that time themselves. Each prints its line, its time and its threads' time at
// barriers, in nanoseconds. Threads sleep, so that a busy machine changes little.
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

enum { THREADS = 3, MS = 1000 };

static double waited[THREADS], arrived[THREADS];

static void show(int line, double start) {
  double end = omp_get_wtime();
  double wait = 0;
  for (int i = 0; i < THREADS; i++) {
    wait += waited[i] + end - arrived[i];
    waited[i] = 0;
  }
  printf("%d %.0f %.0f\n", line, (end - start) * 1e9, wait * 1e9);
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

// A thread that runs a task at the barrier is not waiting.
static void with_tasks(void) {
  double start = omp_get_wtime();
  int line = __LINE__ + 1;
#pragma omp parallel num_threads(THREADS)
  {
    for (int i = 0; omp_get_thread_num() == 0 && i < THREADS + 1; i++) {
#pragma omp task
      {
        double before = omp_get_wtime();
        usleep(300 * MS);
        waited[omp_get_thread_num()] -= omp_get_wtime() - before;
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
}
