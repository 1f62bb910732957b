// An offload library for program.c to open and close.
void offload(void) {
  int value = 0;
#pragma omp target map(tofrom : value)
  value++;
}
