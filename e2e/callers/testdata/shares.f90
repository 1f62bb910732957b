! One wrapper works three times as often for heavy as for light.
module solver
  use mpi
  implicit none
contains
  subroutine total(x)
    double precision :: x
    integer :: error
    call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD, error)
  end subroutine
  subroutine heavy(x)
    double precision :: x
    integer :: i
    do i = 1, 3
      call total(x)
    end do
  end subroutine
  subroutine light(x)
    double precision :: x
    call total(x)
  end subroutine
end module

program shares
  use solver
  double precision :: x = 1
  integer :: error, step
  call MPI_Init(error)
  do step = 1, 20000
    call heavy(x)
    call light(x)
  end do
  call MPI_Finalize(error)
end program
