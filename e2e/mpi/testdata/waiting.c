// Four ranks take steps, in which rank 2 sleeps in a kernel and rank 0 sends to rank 1. They meet
// in a barrier. With a first argument, the run has so many calls that its spans are folded.
#include <mpi.h>
#include <omptel.h>
#include <unistd.h>

enum { STEPS = 16, SLEEP = 20000 };

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; argc > 1 && i < 12000; i++) {
    MPI_Barrier(MPI_COMM_SELF);
  }
  for (int step = 0; step < STEPS; step++) {
    omptel_step();
    int microseconds = rank == 2 ? SLEEP : 0;
#pragma omp target // KERNEL
    usleep(microseconds);
    if (rank == 0) {
      MPI_Send(&step, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else if (rank == 1) {
      int sent;
      MPI_Recv(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
