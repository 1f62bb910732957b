// Two ranks spawn two children, and then one more of each of two commands. The arguments are the
// program's folder, its name, and perhaps a folder to move to first. Each world passes a message
// round its ring.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static void pass_round(int bytes) {
  int rank, size;
  char token[8] = "";
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Sendrecv_replace(token, bytes, MPI_CHAR, (rank + 1) % size, 0, (rank + size - 1) % size, 0,
                       MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  MPI_Comm others;
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&others);
  if (others != MPI_COMM_NULL) {
    printf("child of %s\n", argc > 1 ? argv[1] : "no arguments");
    pass_round(argc + 1);
    MPI_Barrier(others);
    MPI_Comm_disconnect(&others);
    return MPI_Finalize();
  }
  pass_round(1);
  if (argc > 3 && chdir(argv[3]) != 0) {
    return 1;
  }
  MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 1, MPI_COMM_WORLD, &others,
                 MPI_ERRCODES_IGNORE);
  MPI_Barrier(others);
  MPI_Comm_disconnect(&others);

  MPI_Info infos[2] = {MPI_INFO_NULL};
  MPI_Info_create(&infos[1]);
  MPI_Info_set(infos[1], "path", argv[1]);
  char **arguments[] = {(char *[]){"the first", NULL}, (char *[]){"the second", NULL}};
  MPI_Comm_spawn_multiple(2, (char *[]){argv[0], argv[2]}, arguments, (int[]){1, 1}, infos, 0,
                          MPI_COMM_WORLD, &others, MPI_ERRCODES_IGNORE);
  MPI_Barrier(others);
  MPI_Comm_disconnect(&others);
  return MPI_Finalize();
}
