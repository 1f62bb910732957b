// A library that uses MPI only if it can reach one. omptel wraps the first name and not the second.
#include <stdio.h>

__attribute__((weak)) extern int MPI_Init(void), MPI_Initialized(int *started);

__attribute__((constructor)) static void choose(void) {
  int started;
  puts(MPI_Init != NULL && MPI_Initialized(&started) == 0 ? "parallel" : "serial");
}
