! The calls of exchange.c, through mpif.h, or with USE_MPI or USE_MPI_F08 through that module.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#define AND_ERROR
#define ERROR
#else
#define HANDLE(kind) integer
#define AND_ERROR , error
#define ERROR error
#endif
program exchange
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#else
  include 'mpif.h'
#endif
  integer :: rank, size, left, right, error, out(10), in(10), all(12), counts(3), offsets(3)
  integer(MPI_ADDRESS_KIND) :: address(1)
  logical :: done
  HANDLE(MPI_Comm) :: ring
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Datatype) :: absolute
  HANDLE(MPI_File) :: file
  out = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
  counts = [1, 2, 3]
  offsets = [0, 1, 3]
  call MPI_Init(ERROR)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank AND_ERROR)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, ring AND_ERROR)
  call MPI_Comm_rank(ring, rank AND_ERROR)
  call MPI_Comm_size(ring, size AND_ERROR)
  left = mod(rank + size - 1, size)
  right = mod(rank + 1, size)

  call MPI_Sendrecv(out, 1, MPI_INTEGER, right, 1, in, 10, MPI_INTEGER, left, 1, ring, MPI_STATUS_IGNORE AND_ERROR)
  call MPI_Irecv(in, 10, MPI_INTEGER, MPI_ANY_SOURCE, 2, ring, requests(1) AND_ERROR)
  call MPI_Isend(out, 2, MPI_INTEGER, right, 2, ring, requests(2) AND_ERROR)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE AND_ERROR)
  call MPI_Irecv(in, 10, MPI_INTEGER, left, MPI_ANY_TAG, ring, requests(1) AND_ERROR)
  call MPI_Test(requests(1), done, MPI_STATUS_IGNORE AND_ERROR)
  call MPI_Barrier(ring AND_ERROR)
  call MPI_Send(out(1:10:2), 5, MPI_INTEGER, right, 3, ring AND_ERROR)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE AND_ERROR)
  if (done .or. any(in(1:5) /= [1, 3, 5, 7, 9])) stop 3

  call MPI_Allreduce(MPI_IN_PLACE, out, 3, MPI_INTEGER, MPI_SUM, ring AND_ERROR)
  call MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, counts, offsets, MPI_INTEGER, ring AND_ERROR)
  if (out(3) /= 9) stop 4
  call MPI_Get_address(out, address(1) AND_ERROR)
  call MPI_Type_create_hindexed(1, [4], address, MPI_INTEGER, absolute AND_ERROR)
  call MPI_Type_commit(absolute AND_ERROR)
  call MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, ring AND_ERROR)

  call MPI_File_open(ring, 'exchange.dat', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file AND_ERROR)
  call MPI_File_write_ordered(file, out, 6, MPI_INTEGER, MPI_STATUS_IGNORE AND_ERROR)
  call MPI_File_close(file AND_ERROR)
  call MPI_Finalize(ERROR)
end program
