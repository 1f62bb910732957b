// One target region; with MPI, also a barrier.
#ifdef MPI
#include <mpi.h>
#endif

int main(int argc, char **argv) {
#ifdef MPI
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
#endif
#pragma omp target map(tofrom : argc)
  argc = 0;
  return argc;
}
