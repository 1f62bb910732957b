// The workloads of `make gpu-check`. They run on a GPU, and on the host plugin beside the double.
//
//     workloads copies | nowait | threads | spin | tiny REGIONS
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CELLS = 1 << 18, PAGE_BYTES = 4096, THREADS = 4, ROUNDS = 25, SPINS = 5 };

static void add_one(double *a, int cells) {
#pragma omp target map(tofrom : a[0 : cells])
  for (int i = 0; i < cells; i++) {
    a[i] += 1;
  }
}

// Copies through the API, in a data region, and around a kernel. Three kernels in all.
static int copies(void) {
  double *a = calloc(CELLS, sizeof *a);
  void *page = omp_target_alloc(PAGE_BYTES, 0);
  omp_target_memcpy(page, a, PAGE_BYTES, 0, 0, 0, omp_get_initial_device());
  omp_target_free(page, 0);
#pragma omp target data map(tofrom : a[0 : CELLS])
  {
    add_one(a, CELLS);
    add_one(a, CELLS);
  }
  add_one(a, CELLS);
  return a[CELLS - 1] != 3;
}

static int nowait(void) {
  static double a[THREADS];
  for (int i = 0; i < THREADS; i++) {
#pragma omp target map(tofrom : a[i : 1]) nowait
    a[i] = i;
  }
#pragma omp taskwait
  return a[THREADS - 1] != THREADS - 1;
}

static int threads(void) {
  int wrong = 0;
#pragma omp parallel num_threads(THREADS) reduction(+ : wrong)
  {
    double a[8] = {0};
    for (int round = 0; round < ROUNDS; round++) {
      add_one(a, 8);
    }
    wrong += a[0] != ROUNDS;
  }
  return wrong;
}

// Prints the seconds for which each kernel ran, by the device's own clock.
static int spin(void) {
  for (int i = 0; i < SPINS; i++) {
    double seconds = 0;
#pragma omp target map(from : seconds)
    {
      double start = omp_get_wtime();
      do {
        seconds = omp_get_wtime() - start;
      } while (seconds < 0.1);
    }
    printf("%.9f\n", seconds);
  }
  return 0;
}

// Prints the seconds that the regions took, but for the first, which sets the device up.
static int tiny(int regions) {
  double a[1] = {0};
  add_one(a, 1);
  double start = omp_get_wtime();
  for (int i = 1; i < regions; i++) {
    add_one(a, 1);
  }
  printf("%.9f\n", omp_get_wtime() - start);
  return a[0] != regions;
}

int main(int argc, char **argv) {
  const char *name = argc > 1 ? argv[1] : "";
  return strcmp(name, "copies") == 0             ? copies()
         : strcmp(name, "nowait") == 0           ? nowait()
         : strcmp(name, "threads") == 0          ? threads()
         : strcmp(name, "spin") == 0             ? spin()
         : strcmp(name, "tiny") == 0 && argc > 2 ? tiny(atoi(argv[2]))
                                                 : 2;
}
