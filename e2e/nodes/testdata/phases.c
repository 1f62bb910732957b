// Works in three phases, and after each waits until the test makes the file "go-PHASE". In each
// round a rank offloads once, passes a message each way around the ring, and joins a sum.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { PHASES = 3, ROUNDS = 10 };

// Even ranks send first and odd ranks receive first, so their number must be even.
static void pass(int rank, int to, int from, int tag) {
  int value = rank;
  for (int turn = 0; turn < 2; turn++) {
    if (turn == rank % 2) {
      MPI_Send(&value, 1, MPI_INT, to, tag, MPI_COMM_WORLD);
    } else {
      MPI_Recv(&value, 1, MPI_INT, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
}

int main(int argc, char **argv) {
  int rank, size, count = 0, total = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  for (int phase = 1; phase <= PHASES; phase++) {
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp target map(tofrom : count)
      count++;
      pass(rank, next, previous, phase);
      pass(rank, previous, next, phase);
      MPI_Allreduce(&count, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) {
      printf("phase %d: %d\n", phase, total);
      fflush(stdout);
    }
    char signal[16];
    snprintf(signal, sizeof signal, "go-%d", phase);
    while (phase < PHASES && access(signal, F_OK) != 0) {
      usleep(20000);
    }
  }
  return MPI_Finalize();
}
