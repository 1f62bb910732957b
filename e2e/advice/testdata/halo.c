// Two ranks exchange halos through staging buffers that have room for every field, though each
// exchange holds only some. With -DMENDED the copies have the lengths of the messages.
// A third rank has no neighbour.
#include <mpi.h>
#include <stdio.h>

enum { EDGE = 1000, FIELDS = 9, ROOM = FIELDS * EDGE, STEPS = 40 };

static double outgoing[ROOM], incoming[ROOM], field[EDGE];

static void exchange(int peer, int length) {
#ifdef MENDED
  const int copied = length;
#else
  const int copied = ROOM;
#endif
#pragma omp target
  for (int i = 0; i < length; i++) {
    outgoing[i] = field[i % EDGE] + i;
  }
#pragma omp target update from(outgoing[0 : copied])
  MPI_Request requests[2];
  MPI_Irecv(incoming, ROOM, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(outgoing, length, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Status statuses[2];
  MPI_Waitall(2, requests, statuses);
#pragma omp target update to(incoming[0 : copied])
#pragma omp target
  for (int i = 0; i < length; i++) {
    field[i % EDGE] = (field[i % EDGE] + incoming[i]) / 2;
  }
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  field[0] = rank;
  const int peer = rank < 2 ? 1 - rank : MPI_PROC_NULL;
#pragma omp target data map(tofrom : field) map(alloc : outgoing, incoming)
  for (int step = 0; step < STEPS; step++) {
    exchange(peer, EDGE);
    exchange(peer, 5 * EDGE);
  }
  if (rank == 0) {
    printf("%.17g %.17g\n", field[0], field[EDGE - 1]);
  }
  MPI_Finalize();
}
