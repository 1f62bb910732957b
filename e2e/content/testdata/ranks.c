// Each rank fetches a whole buffer to send a little of it.
#include "arrays.h"

#include <mpi.h>

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double *packed = fresh(), received[PART];
#pragma omp target data map(alloc : packed[0 : N])
  for (int step = 0; step < MANY_STEPS; step++) {
#pragma omp target
    for (int i = 0; i < PART; i++) {
      packed[i] = step;
    }
#pragma omp target update from(packed[0 : N])
    MPI_Sendrecv(packed, PART, MPI_DOUBLE, 1 - rank, 0, received, PART, MPI_DOUBLE, 1 - rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
}
