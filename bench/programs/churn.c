// Makes so many copies, each of new content, from ever other ranges. Then prints a line and reads
// stdin.
#include <stdio.h>
#include <stdlib.h>

enum { RANGES = 100000, LENGTH = 16 };

int main(int argc, char **argv) {
  long copies = argc > 1 ? atol(argv[1]) : 0;
  double *all = calloc(RANGES, LENGTH * sizeof *all);
  for (long i = 0; i < copies / 2; i++) {
    double *a = all + i % RANGES * LENGTH;
    a[1] = (double)i;
#pragma omp target map(tofrom : a[0 : LENGTH])
    a[0] += 1;
  }
  puts("done");
  fflush(stdout);
  getchar();
  free(all);
  return 0;
}
