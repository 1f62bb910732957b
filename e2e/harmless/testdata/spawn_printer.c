// A PMPI tool that prints the command line which MPI_Comm_spawn is about to start.
#include <mpi.h>
#include <stdio.h>

int MPI_Comm_spawn(const char *command, char *arguments[], int count, MPI_Info info, int root,
                   MPI_Comm comm, MPI_Comm *children, int errors[]) {
  puts(command);
  for (char **each = arguments; each != NULL && *each != NULL; each++) {
    puts(*each);
  }
  return PMPI_Comm_spawn(command, arguments, count, info, root, comm, children, errors);
}
