// The second thread polls ten times in each of four regions but the third.
#include <mpi.h>
#include <omp.h>

int main(int argc, char **argv) {
  int provided, flag;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  for (int region = 0; region < 4; region++) {
#pragma omp parallel num_threads(2)
    for (int i = 0; i < 10 && region != 2 && omp_get_thread_num() == 1; i++) {
      MPI_Iprobe(0, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    }
  }
  return MPI_Finalize();
}
