// A wave on a ring of ranks, for thousands of steps, with no call of omptel's. The first rank also
// drives the wave, and so is the busiest. Once in the run, the third rank's kernel takes long.
//
//     mpirun -np 4 omptel run --file traces/ -- wave
#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum { CELLS = 256, STEPS = 4000, HARD_STEP = 3001, HARD_SWEEPS = 800000, DRIVES = 6 };

static double u[CELLS + 1];

static void advance(int sweeps) {
#pragma omp target
  for (int sweep = 0; sweep < sweeps; sweep++) {
    for (int i = 1; i <= CELLS; i++) {
      u[i] = 0.5 * (u[i] + u[i - 1]);
    }
  }
}

static void drive(int step) {
  for (int cell = 1; cell <= DRIVES; cell++) {
#pragma omp target
    u[cell] = 1 + step % 2;
  }
}

int main(int argc, char **argv) {
  int rank;
  int size;
  double highest = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
#pragma omp target data map(tofrom : u)
  for (int step = 1; step <= STEPS; step++) {
#pragma omp target update from(u[CELLS : 1])
    MPI_Sendrecv(&u[CELLS], 1, MPI_DOUBLE, (rank + 1) % size, 0, &u[0], 1, MPI_DOUBLE,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    u[0] += 1;
#pragma omp target update to(u[0 : 1])
    if (rank == 0) {
      drive(step);
    }
    advance(rank == 2 && step == HARD_STEP ? HARD_SWEEPS : 1);
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL); // stands for work on the host
    MPI_Allreduce(&u[0], &highest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  if (rank == 0) {
    printf("wave: %d ranks, %d steps, highest edge %.3f\n", size, STEPS, highest);
  }
  MPI_Finalize();
  return 0;
}
