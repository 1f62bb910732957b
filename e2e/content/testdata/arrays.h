// What the programs with planted faults share. No two arrays start out equal.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 20000, PART = 1000, STEPS = 5, MANY_STEPS = 20, THREADS = 2 };

static inline double *fresh(void) {
  static __thread int mine;
  double *array = (double *)malloc(N * sizeof *array); // never freed, so no address is used twice
  mine++;
  for (int i = 0; i < N; i++) {
    array[i] = i + 100000.0 * (mine + 100 * omp_get_default_device());
  }
  return array;
}

static inline double total(const double *array) {
  double sum = 0;
  for (int i = 0; i < N; i++) {
    sum += array[i] * (1 + i % 7);
  }
  return sum;
}

// Each thread has a device of its own.
static inline void run_on_each_device(double (*work)(void)) {
  double results[THREADS];
#pragma omp parallel for num_threads(THREADS)
  for (int device = 0; device < THREADS; device++) {
    omp_set_default_device(device);
    results[device] = work();
  }
  printf("%.17g %.17g\n", results[0], results[1]);
}
