// The program that wrote the files in the folder stepped. Rank 1 sleeps longer in each step, and
// launches so many kernels that its spans are folded.
#include <mpi.h>
#include <omptel.h>
#include <unistd.h>

enum { STEPS = 60, LAUNCHES = 100, CELLS = 512 };

static double u[CELLS];

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp target data map(u)
  for (int step = 0; step < STEPS; step++) {
    omptel_step();
    for (int i = 0; i < (rank == 1 ? LAUNCHES : 1); i++) {
#pragma omp target
      u[i]++;
    }
    usleep(rank == 1 ? 40000 : 5000);
    double edge;
    MPI_Sendrecv(u, 1, MPI_DOUBLE, 1 - rank, 0, &edge, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
