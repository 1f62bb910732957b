// Another PMPI tool, which counts sends.
#include <mpi.h>
#include <stdio.h>

static int sends;

int MPI_Init(int *argc, char ***argv) { return PMPI_Init(argc, argv); }

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
  int error = PMPI_Send(buffer, count, type, dest, tag, comm);
  sends++;
  return error;
}

int MPI_Finalize(void) {
  printf("the other tool saw %d send\n", sends);
  return PMPI_Finalize();
}
