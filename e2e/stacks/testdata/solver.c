// Prints 42 after three target regions. With BLAS it also calls OpenBLAS; with MPI it starts MPI,
// unless it is given an argument.
#include "kernel.c"

#include <stdio.h>
#ifdef MPI
#include <mpi.h>
#endif

double cblas_ddot(int count, const double *x, int x_step, const double *y, int y_step);

int main(int argc, char **argv) {
#ifdef MPI
  if (argc == 1) {
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
  }
#endif
  double values[] = {1, 2, 3};
  double total = 0;
  for (int i = 0; i < 3; i++) {
    total += sum_of_squares(values, 3);
  }
#ifdef BLAS
  total += cblas_ddot(3, values, 1, values, 1) - 14;
#endif
  printf("%g\n", total);
}
