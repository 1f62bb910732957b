// Ranks take short steps that end in an MPI_Allreduce. In one late step, rank 1 sleeps
// for 400 ms or computes for a second.
//
//     stall STEPS before|after sleep|burn
//
// The stall comes before or after the step's calls.
#include "burn.h"

#include <mpi.h>
#include <omptel.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((noinline)) static void checkpoint(void) { BURN(1.0); }

static void stall(const char *how) {
  if (strcmp(how, "sleep") == 0) {
    usleep(400000);
  } else {
    checkpoint();
  }
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int steps = atoi(argv[1]);
  int before = strcmp(argv[2], "before") == 0;
  for (int step = 1; step <= steps; step++) {
    int stalls = rank == 1 && step == steps - 7;
    omptel_step();
    for (int i = 0; i < 100; i++) {
      MPI_Barrier(MPI_COMM_SELF); // LOCAL
    }
    if (stalls && before) {
      stall(argv[3]);
    }
    int sum;
    MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); // MEET
    if (stalls && !before) {
      stall(argv[3]);
    }
  }
  MPI_Finalize();
}
