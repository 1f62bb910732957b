// Stands in for MPI in a serial build, as the stub libraries of MUMPS and LAMMPS do.
#include <stdio.h>

int MPI_Init(int *argc, char ***argv) { return puts("stub init") < 0; }
int MPI_Barrier(int comm) { return puts("stub barrier") < 0; }
int MPI_Finalize(void) { return puts("stub finalize") < 0; }
