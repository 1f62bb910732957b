// Knows nothing of omptel. Each rank offloads 3 regions and passes one number to the next rank.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int rank, size, sum = 0, received = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = 1; i <= 3; i++) {
#pragma omp target map(tofrom : sum)
    sum += i;
  }
  MPI_Sendrecv(&sum, 1, MPI_INT, (rank + 1) % size, 0, &received, 1, MPI_INT, MPI_ANY_SOURCE, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 0) {
    printf("%d\n", received);
  }
  return MPI_Finalize();
}
