// Wastes copies in one way, or is mended as the report advises. Prints the seconds of that part.
//
//     copies duplicate | refetched | unused | oversized | remapped  wasteful | mended
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { N = 1 << 23, PART = N / 32, STEPS = 24 }; // larger than a processor's caches

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void read_on_device(const double *u) {
#pragma omp target
  (void)*(const volatile double *)u;
}

static void duplicate(double *u, int wasteful) {
#pragma omp target data map(to : u[0 : N])
  for (int step = 0; step < STEPS; step++) {
    read_on_device(u);
#pragma omp target update to(u[0 : N]) if (wasteful)
  }
}

static void refetched(double *u, int wasteful) {
#pragma omp target data map(to : u[0 : N])
  for (int step = 0; step < STEPS; step++) {
#pragma omp target
    u[step] += 1;
#pragma omp target update from(u[0 : 64])
#pragma omp target update from(u[64 : N - 64]) if (wasteful)
  }
}

static void unused(double *u, int wasteful) {
#pragma omp target data map(to : u[0 : N])
  for (int step = 0; step < STEPS; step++) {
    read_on_device(u);
    memset(u, 2 * step, N * sizeof *u);
#pragma omp target update to(u[0 : N]) if (wasteful)
    memset(u, 2 * step + 1, N * sizeof *u);
#pragma omp target update to(u[0 : N])
  }
}

static void oversized(double *u, int wasteful) {
#pragma omp target data map(to : u[0 : N])
  for (int step = 0; step < STEPS; step++) {
#pragma omp target
    for (int i = 0; i < PART; i++) {
      u[i] += 1;
    }
#pragma omp target update from(u[0 : wasteful ? N : PART])
  }
}

static void remapped(double *u, int wasteful) {
#pragma omp target data map(tofrom : u[0 : N]) if (!wasteful)
  for (int step = 0; step < STEPS; step++) {
#pragma omp target map(tofrom : u[0 : N])
    u[step] += 1;
  }
}

int main(int argc, char **argv) {
  const char *names[] = {"duplicate", "refetched", "unused", "oversized", "remapped"};
  void (*ways[])(double *, int) = {duplicate, refetched, unused, oversized, remapped};
  double *u = malloc(N * sizeof *u);
  for (int i = 0; i < N; i++) {
    u[i] = i;
  }
  for (int i = 0; i < 5 && argc == 3; i++) {
    if (strcmp(argv[1], names[i]) == 0) {
      double start = seconds();
      ways[i](u, strcmp(argv[2], "wasteful") == 0);
      printf("%.9f 0\n", seconds() - start);
    }
  }
  free(u);
  return 0;
}
