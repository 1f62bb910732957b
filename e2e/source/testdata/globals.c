// Leaves memory on the devices that is no leak, and two buffers that are: 24 and 40 bytes.
#include <omp.h>

double table_a[100], table[3];
static double lookup[200];
#pragma omp declare target link(table_a, lookup)

// With this, LLVM 22 gives the host plugin a table of indirect calls, as it gives a GPU.
#pragma omp begin declare target device_type(nohost)
__attribute__((used, visibility("protected"))) long __omp_rtl_device_environment[6];
#pragma omp end declare target

#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#define HUNDRED(F, n)                                                                              \
  TEN(F, n##0)                                                                                     \
  TEN(F, n##1)                                                                                     \
  TEN(F, n##2)                                                                                     \
  TEN(F, n##3) TEN(F, n##4) TEN(F, n##5) TEN(F, n##6) TEN(F, n##7) TEN(F, n##8) TEN(F, n##9)
#define FUNCTION(n)                                                                                \
  int add##n(int x) { return x + n; }
#pragma omp begin declare target indirect
HUNDRED(FUNCTION, 1)
HUNDRED(FUNCTION, 2)
#pragma omp end declare target

int main(void) {
#pragma omp target enter data map(to : table_a, lookup[10 : 20], table)
#pragma omp target map(lookup[10 : 20])
  table_a[0] = lookup[10];
  // LLVM 22 loads another device's image in this call.
  return omp_target_alloc(40, 1) == 0;
}
