// Uses stub.c. Its last call is a tail call, which hides the caller.
int MPI_Init(int *argc, char ***argv), MPI_Barrier(int comm), MPI_Finalize(void);

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Barrier(0);
  return MPI_Finalize();
}
