// Starts the OpenMP runtime, and then does a fixed amount of work in host code.
// Prints the wall seconds and the CPU seconds of that work.
#include <stdio.h>
#include <time.h>

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int main(void) {
  unsigned long state = 1;
#pragma omp parallel num_threads(1)
  state++;
  double wall = seconds(CLOCK_MONOTONIC);
  double cpu = seconds(CLOCK_THREAD_CPUTIME_ID);
  for (long i = 0; i < 600000000; i++) {
    state = (state ^ (state >> 7)) * 6364136223846793005UL;
  }
  printf("%.6f %.6f\n", seconds(CLOCK_MONOTONIC) - wall, seconds(CLOCK_THREAD_CPUTIME_ID) - cpu);
  return state == 0;
}
