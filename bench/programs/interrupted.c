// Starts the OpenMP runtime, and then reads the clock again and again in host code. Prints the
// seconds in which nothing interrupted that, and its CPU seconds. Their ratio does not depend on
// the speed of the core, which drifts by more than samples cost.
#include <stdio.h>
#include <time.h>

enum { INTERRUPTION_NS = 500, READINGS = 30000000 };

static long nanos(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec;
}

int main(void) {
  long cpu = 0;
#pragma omp parallel num_threads(1)
  cpu = nanos(CLOCK_THREAD_CPUTIME_ID);
  long undisturbed = 0;
  long last = nanos(CLOCK_MONOTONIC);
  for (int i = 0; i < READINGS; i++) {
    long passed = nanos(CLOCK_MONOTONIC) - last;
    undisturbed += passed < INTERRUPTION_NS ? passed : 0;
    last += passed;
  }
  cpu = nanos(CLOCK_THREAD_CPUTIME_ID) - cpu;
  printf("%.6f %.6f\n", (double)undisturbed * 1e-9, (double)cpu * 1e-9);
}
