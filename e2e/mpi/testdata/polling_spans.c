// Rank 1 polls for rank 0 in two application spans: one only waits, one works between polls.
#include <mpi.h>
#include <omptel.h>
#include <unistd.h>

static void meet(const char *span, int microseconds_between_polls) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    return;
  }
  omptel_span_begin(span);
  MPI_Request request;
  MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
  int done = 0;
  for (int i = 0; i < 5; i++) { // These find nothing, since rank 0 has not been asked yet.
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    usleep(microseconds_between_polls);
  }
  MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  while (MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done) {
    usleep(microseconds_between_polls);
  }
  omptel_span_end();
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  meet("waits", 100);
  meet("works", 30000);
  MPI_Finalize();
}
