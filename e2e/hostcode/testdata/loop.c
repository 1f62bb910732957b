// A loop whose passes are added up. Each has two host functions with a kernel between them.
#include "burn.h"

enum { PASSES = 30000, TURNS = 10000 };

__attribute__((noinline)) static void prepare(void) { SPIN(TURNS); }
__attribute__((noinline)) static void check(void) { SPIN(TURNS + 1); }

#pragma omp declare target
__attribute__((noinline)) static void in_kernel(void) { SPIN(2 * TURNS); }
#pragma omp end declare target

int main(void) {
  for (int pass = 0; pass < PASSES || cpu_seconds() < 2; pass++) {
    prepare();
#pragma omp target // SOLVE
    in_kernel();
    check();
#pragma omp target
    {
    }
  }
}
