// Ranks pass a value round a ring in every step. Once the file "slow" exists, rank 2 takes longer.
// Once the file "stuck" exists, rank 0 forgets to send, and all ranks wait for one another.
#include <mpi.h>
#include <omptel.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int left = (rank + size - 1) % size, right = (rank + 1) % size, value = rank;
  for (;;) {
    omptel_step();
    usleep(rank == 2 && access("slow", F_OK) == 0 ? 200000 : 20000);
    if (rank == 0 && access("stuck", F_OK) != 0) {
      MPI_Send(&value, 1, MPI_INT, right, 0, MPI_COMM_WORLD);
    }
    MPI_Recv(&value, 1, MPI_INT, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank != 0) {
      MPI_Send(&value, 1, MPI_INT, right, 0, MPI_COMM_WORLD);
    }
  }
}
