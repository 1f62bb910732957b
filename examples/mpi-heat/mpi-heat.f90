! Heat spreads along a rod that is divided among the ranks. The program uses neither OpenMP nor
! omptel's module, and is traced as it is:
!
!     mpirun -np 4 omptel run --file traces/ -- ./mpi-heat
program heat
  use mpi_f08
  implicit none
  integer, parameter :: total_cells = 1000000, sweeps = 50
  double precision, allocatable, asynchronous :: u(:)
  double precision :: warmth
  integer :: rank, ranks, left, right, cells, sweep

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  left = merge(rank - 1, MPI_PROC_NULL, rank > 0)
  right = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
  cells = (total_cells + rank) / ranks
  allocate (u(0:cells + 1), source=0d0)
  if (rank == 0) u(0) = 100

  do sweep = 1, sweeps
    call exchange_halos()
    u(1:cells) = u(1:cells) + 0.25d0 * (u(0:cells - 1) - 2 * u(1:cells) + u(2:cells + 1))
  end do

  warmth = sum(u(1:cells))
  call MPI_Allreduce(MPI_IN_PLACE, warmth, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
  if (rank == 0) print '(a, f0.4, a)', 'The cells add up to ', warmth, ' degrees.'
  call MPI_Finalize()

contains

  subroutine exchange_halos()
    type(MPI_Request) :: requests(4)
    call MPI_Irecv(u(0), 1, MPI_DOUBLE_PRECISION, left, 0, MPI_COMM_WORLD, requests(1))
    call MPI_Irecv(u(cells + 1), 1, MPI_DOUBLE_PRECISION, right, 0, MPI_COMM_WORLD, requests(2))
    call MPI_Isend(u(1), 1, MPI_DOUBLE_PRECISION, left, 0, MPI_COMM_WORLD, requests(3))
    call MPI_Isend(u(cells), 1, MPI_DOUBLE_PRECISION, right, 0, MPI_COMM_WORLD, requests(4))
    call MPI_Waitall(4, requests, MPI_STATUSES_IGNORE)
  end subroutine

end program
