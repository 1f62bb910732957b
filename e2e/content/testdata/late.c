// Copies whose bytes may not be there when their callbacks end.
#include "arrays.h"

int main(void) {
  double *values = fresh();
  int host = omp_get_initial_device();
#pragma omp target map(tofrom : values[0 : N]) nowait
  values[0] += 0;
#pragma omp taskwait
  double *buffer = omp_target_alloc(N * sizeof *values, 0);
  omp_target_memcpy_async(values, buffer, N * sizeof *values, 0, 0, host, 0, 0, NULL);
#pragma omp taskwait
  omp_target_free(buffer, 0);
}
