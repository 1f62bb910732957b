// Each rank runs one region before MPI_Init and rank + 1 after it, and ends with the others.
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

static void region(void) {
  double cells[16] = {0};
#pragma omp target map(tofrom : cells)
  cells[0] += 1;
}

int main(int argc, char **argv) {
  region();
  usleep(300000); // lets a short batch delay put that region in a file
  setenv("PMI_RANK", getenv("HIDDEN_RANK"), 1);
  setenv("PMI_SIZE", getenv("HIDDEN_SIZE"), 1);
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i <= rank; i++) {
    region();
  }
  MPI_Finalize();
  return 0;
}
