// A job that goes wrong, for `omptel status` to watch. The ranks pass a value round a ring in every
// step. After about 15 s rank 2 slows down. About 15 s later rank 0 forgets to send, and the job
// hangs until you interrupt it.
//
//     mpirun -np 4 omptel run --file traces/ -- ring
#include <mpi.h>
#include <time.h>

enum { FIRST_SLOW_STEP = 700, STUCK_STEP = 775, USUAL_MS = 20, SLOW_MS = 200 };

int main(int argc, char **argv) {
  int rank;
  int size;
  int value = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int left = (rank + size - 1) % size;
  int right = (rank + 1) % size;
  for (int step = 1; step <= STUCK_STEP; step++) {
    long work = rank == 2 && step >= FIRST_SLOW_STEP ? SLOW_MS : USUAL_MS;
    nanosleep(&(struct timespec){.tv_nsec = work * 1000000}, NULL); // stands for work on the host
    if (rank == 0 && step != STUCK_STEP) {
      MPI_Send(&value, 1, MPI_INT, right, 0, MPI_COMM_WORLD);
    }
    MPI_Recv(&value, 1, MPI_INT, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank != 0) {
      MPI_Send(&value, 1, MPI_INT, right, 0, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
