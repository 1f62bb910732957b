// Prints 42 after a parallel region, between MPI_Init and MPI_Finalize.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int total = 0;
  MPI_Init(&argc, &argv);
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < 42; i++) {
    total++;
  }
  printf("%d\n", total);
  return MPI_Finalize();
}
