// Programs whose calls repeat evenly, though not once in each time step.
#include <mpi.h>
#include <string.h>

static double value;

static void sum(void) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void coarsen(int level) {
  sum();
  if (level > 0) {
    coarsen(level - 1);
  }
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char *shape = argv[1];
  if (strcmp(shape, "recursion") == 0) {
    coarsen(8);
  }
  for (int step = 0; strcmp(shape, "stages") == 0 && step < 20; step++) {
    for (int stage = 0; stage < 3; stage++) {
      sum();
    }
  }
  // Only rank 0 makes a call in every step. To the others, each output looks like one step.
  for (int step = 0; strcmp(shape, "output") == 0 && step < 100; step++) {
    if (rank == 0) {
      MPI_Barrier(MPI_COMM_SELF);
    }
    if (step % 10 == 0) {
      sum();
    }
  }
  MPI_Finalize();
  return 0;
}
