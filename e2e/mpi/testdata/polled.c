// Polls 500 times, and is killed well after that.
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int flag;
  MPI_Init(&argc, &argv);
  double start = MPI_Wtime();
  for (int i = 0; i < 500; i++) {
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
  }
  usleep(200000 + 1e6 * (MPI_Wtime() - start)); // however long the polls took
  return raise(SIGKILL);
}
