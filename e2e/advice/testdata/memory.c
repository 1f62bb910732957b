// Holds 10, 5 and 30 MB at its peak, after a larger array has come and gone.
// With "fail" it then maps more than any machine has, and with "fail-softly" it only asks for that.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { MB = 1000000, PASSES = 20000 };

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  const size_t too_much = (size_t)1 << 60;
  char *early = malloc(40 * MB), *mesh = malloc(10 * MB), *flux = malloc(5 * MB);
#pragma omp target map(alloc : early[0 : 40 * MB])
  early[0] = 1;
#pragma omp target data map(alloc : mesh[0 : 10 * MB])
#pragma omp target data map(alloc : flux[0 : 5 * MB])
  {
    char *work = omp_target_alloc(30 * MB, 0);
    if (strcmp(mode, "fail") == 0) {
      char *huge = (char *)too_much;
#pragma omp target enter data map(alloc : huge[0 : too_much])
    } else if (strcmp(mode, "fail-softly") == 0 && omp_target_alloc(too_much, 0) != NULL) {
      abort();
    }
#pragma omp target is_device_ptr(work)
    work[0] = 1;
    omp_target_free(work, 0);
    for (int pass = 0; pass < PASSES; pass++) { // enough to be folded
#pragma omp target map(alloc : early[0 : 1000])
      early[0] = 1;
    }
  }
}
