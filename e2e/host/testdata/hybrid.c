// Each thread of a team calls MPI once. MPI_Pcontrol leaves out the second of three such regions.
#include <mpi.h>

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  for (int round = 0; round < 3; round++) {
    MPI_Pcontrol(round != 1);
#pragma omp parallel num_threads(2)
#pragma omp critical
    MPI_Barrier(MPI_COMM_SELF);
  }
  MPI_Finalize();
}
