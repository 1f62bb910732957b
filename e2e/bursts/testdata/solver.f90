! Forty time steps, each with a solver whose number of iterations varies, 30 smoothings and irregular output.
program solver
  use mpi
  implicit none
  integer :: step, iteration, error
  double precision :: value = 0
  call MPI_Init(error)
  do step = 1, 40
    call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE_PRECISION, MPI_MIN, MPI_COMM_WORLD, error) ! STEP
    do iteration = 1, 2 + mod(step*step, 7)
      call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    end do
    do iteration = 1, 30
      call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD, error)
    end do
    if (mod(step*step, 11) < 2) call MPI_Barrier(MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
end program
