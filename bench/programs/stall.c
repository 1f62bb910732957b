// Runs tiny regions, and prints the longest that one took, in seconds. The first are left out.
//
//     stall REGIONS
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { WARM_UP = 100 };

int main(int argc, char **argv) {
  double a[16] = {0};
  double longest = 0;
  double before = omp_get_wtime();
  for (long i = 0; argc > 1 && i < atol(argv[1]); i++) {
#pragma omp target map(tofrom : a)
    a[0] += 1;
    double now = omp_get_wtime();
    longest = i > WARM_UP && now - before > longest ? now - before : longest;
    before = now;
  }
  printf("%.9f\n", longest);
  return 0;
}
