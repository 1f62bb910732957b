// Tiny regions that are not all alike. With "update" each follows a target update. With "moving"
// each maps another part of an array, so that no two passes of the loop are equal.
//
//     irregular update|moving REGIONS
#include <stdlib.h>
#include <string.h>

enum { CELLS = 16 };

int main(int argc, char **argv) {
  long regions = argc > 2 ? atol(argv[2]) : 0;
  int moves = argc > 2 && strcmp(argv[1], "moving") == 0;
  double *all = calloc(regions + CELLS, sizeof *all);
  double input[CELLS] = {0};
#pragma omp target data map(alloc : input)
  for (long i = 0; i < regions; i++) {
    double *a = moves ? all + i : all;
    if (!moves) {
#pragma omp target update to(input)
    }
#pragma omp target map(tofrom : a[0 : CELLS])
    a[0] += 1;
  }
  free(all);
  return regions == 0;
}
