// Polls for a message that never comes, and is killed after a tenth of a second of it.
#include <mpi.h>
#include <signal.h>
#include <time.h>

int main(int argc, char **argv) {
  int flag;
  MPI_Init(&argc, &argv);
  for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;) {
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
  }
  return raise(SIGKILL);
}
