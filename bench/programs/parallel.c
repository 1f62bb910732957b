// parallel N: prints the seconds that N empty parallel regions of two threads take.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static void run(long regions) {
  for (long i = 0; i < regions; i++) {
#pragma omp parallel num_threads(2)
    __asm__ volatile(""); // else the compiler removes the region
  }
}

int main(int argc, char **argv) {
  run(1);
  double start = omp_get_wtime();
  run(argc > 1 ? atol(argv[1]) - 1 : 0);
  printf("%.9f\n", omp_get_wtime() - start);
}
