// A ring exchange. exchange.F90 makes the same calls.
#include <mpi.h>

int main(void) {
  int rank, size, out[10] = {0}, in[10], all[12], counts[] = {1, 2, 3}, offsets[] = {0, 1, 3}, done;
  MPI_Comm ring;
  MPI_Request requests[2];
  MPI_Aint address;
  MPI_Datatype absolute;
  MPI_File file;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &ring);
  MPI_Comm_rank(ring, &rank);
  MPI_Comm_size(ring, &size);
  int left = (rank + size - 1) % size, right = (rank + 1) % size;

  MPI_Sendrecv(out, 1, MPI_INT, right, 1, in, 10, MPI_INT, left, 1, ring, MPI_STATUS_IGNORE);
  MPI_Irecv(in, 10, MPI_INT, MPI_ANY_SOURCE, 2, ring, &requests[0]);
  MPI_Isend(out, 2, MPI_INT, right, 2, ring, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Irecv(in, 10, MPI_INT, left, MPI_ANY_TAG, ring, &requests[0]);
  MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
  MPI_Barrier(ring);
  MPI_Send(out, 5, MPI_INT, right, 3, ring);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

  MPI_Allreduce(MPI_IN_PLACE, out, 3, MPI_INT, MPI_SUM, ring);
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, counts, offsets, MPI_INT, ring);
  MPI_Get_address(out, &address);
  MPI_Type_create_hindexed(1, (int[]){4}, &address, MPI_INT, &absolute);
  MPI_Type_commit(&absolute);
  MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, ring);

  MPI_File_open(ring, "exchange.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_write_ordered(file, out, 6, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  MPI_Finalize();
}
