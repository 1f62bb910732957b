// Each rank but the last sends to the next, and one wrapper reduces for two callers.
#include <mpi.h>
#include <unistd.h>

static char out[5000], in[5000];

static void reduce(void) {
  int one = 1;
  MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); // WRAPPER
}

int main(int argc, char **argv) {
  int rank;
  int size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = 0; argc > 1 && i < 12000; i++) {
    MPI_Barrier(MPI_COMM_SELF);
  }
  for (int step = 0; step < 30; step++) {
    MPI_Sendrecv(out, step % 3 == 0 ? 5000 : 8, MPI_CHAR,
                 rank + 1 < size ? rank + 1 : MPI_PROC_NULL, 0, in, 5000, MPI_CHAR,
                 rank > 0 ? rank - 1 : MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp target
    usleep(1);
    reduce(); // FIRST
#pragma omp target
    usleep(1);
    for (int i = 0; i < 2; i++) {
      reduce(); // SECOND
    }
  }
  MPI_Finalize();
}
