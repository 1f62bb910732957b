// Time loops of several shapes, on any number of ranks. Each has 120 steps, and step 90 is slow.
#include <mpi.h>
#include <string.h>
#include <time.h>

enum { STEPS = 120, SLOW_STEP = 90 };

static double value;

static void work(int milliseconds) {
  nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000L}, NULL);
}

static void sum(MPI_Comm comm) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, comm); // STEP
}

int main(int argc, char **argv) {
  int rank;
  MPI_Comm half;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &half);
  const char *shape = argv[1];
  for (int i = 0; strcmp(shape, "start-up") == 0 && i < 300; i++) {
    MPI_Bcast(&value, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  }
  for (int i = 0; strcmp(shape, "phases") == 0 && i < 40; i++) {
    MPI_Barrier(MPI_COMM_WORLD);
    work(1);
  }
  for (int step = 1; step <= STEPS; step++) {
    sum(strcmp(shape, "halves") == 0 ? half : MPI_COMM_WORLD);
    if (strcmp(shape, "wrapper") == 0) {
      sum(MPI_COMM_WORLD);
    }
    for (int i = 0; strcmp(shape, "solver") == 0 && i < 2 + step * step % 7; i++) {
      MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    for (int i = 0; strcmp(shape, "inner") == 0 && i < 25; i++) {
      MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
    }
    if (strcmp(shape, "irregular") == 0 && step * step % 23 < 3) {
      MPI_Barrier(MPI_COMM_WORLD);
    }
    if (strcmp(shape, "sweeps") == 0 && step % 2 == 0) {
      MPI_Barrier(MPI_COMM_WORLD);
    } else if (strcmp(shape, "sweeps") == 0) {
      MPI_Bcast(&value, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    }
    for (int i = 0; strcmp(shape, "different") == 0 && i < rank / 2 * (1 + step % 3); i++) {
      MPI_Barrier(half);
    }
    if (strcmp(shape, "output") == 0 && step % 50 == 0) {
      MPI_Barrier(MPI_COMM_WORLD);
    }
    work(step == SLOW_STEP ? 500 : 1);
  }
  for (int i = 0; strcmp(shape, "phases") == 0 && i < 30; i++) {
    MPI_Bcast(&value, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
