// Enough quick steps that most of them are folded.
#include <mpi.h>

int main(int argc, char **argv) {
  int rank;
  int size;
  double edge[4] = {0};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int next = (rank + 1) % size;
  int previous = (rank + size - 1) % size;
  for (int step = 0; step < 5000; step++) {
#pragma omp target map(tofrom : edge)
    edge[0] += 1;
    if (step % 500 == 0) {
      MPI_Sendrecv_replace(edge, 4, MPI_DOUBLE, next, 0, previous, 0, MPI_COMM_WORLD,
                           MPI_STATUS_IGNORE);
    }
  }
  MPI_Finalize();
  return 0;
}
