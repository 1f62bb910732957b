// One rank tests a receive that nothing was sent for, and prints the loop's seconds.
//
//     poll POLLS
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int nothing, done;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Irecv(&nothing, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
  double start = MPI_Wtime();
  for (long polls = atol(argv[1]); polls > 0; polls--) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  printf("%.9f\n", MPI_Wtime() - start);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
