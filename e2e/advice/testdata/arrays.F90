! Fortran arrays. collection_test.go explains the comments.
program arrays
  implicit none
  character(64) :: name
  real(8) :: total
  total = 0
  call get_command_argument(1, name)
  if (name == "fortran_implicit_map") call fortran_implicit_map(total)
  if (name == "fortran_allocatable") call fortran_allocatable(total)
  if (name == "fortran_allocatable_changes") call fortran_allocatable_changes(total)
  if (name == "fortran_section_grows") call fortran_section_grows(total)
  if (name == "fortran_correct") call fortran_correct(total)
  print *, total
end program

! Run: fortran_implicit_map --content
! Finds: repeated_mapping
! Says: (where it is now mapped implicitly)
! Saves: 0 copies, 19 allocations
subroutine fortran_implicit_map(total)
  real(8) :: total, a(8192)
  integer :: t, i
#ifdef MENDED
  !$omp target data map(alloc: a)
#endif
  do t = 1, 20
    a = t
#ifdef MENDED
    !$omp target map(always, tofrom: a)
#else
    !$omp target
#endif
    do i = 1, 8192
      a(i) = a(i) * 2 + i
    end do
    !$omp end target
    total = total + sum(a)
  end do
#ifdef MENDED
  !$omp end target data
#endif
end subroutine

! Run: fortran_allocatable --content
! Finds: repeated_mapping
! Says: Keep `a` on the device
! Saves: 76 copies, 38 allocations
subroutine fortran_allocatable(total)
  real(8) :: total
  real(8), allocatable :: a(:)
  integer :: t, i
  allocate(a(8192))
  a = 1
#ifdef MENDED
  !$omp target data map(tofrom: a)
#endif
  do t = 1, 20
    !$omp target map(tofrom: a)
    do i = 1, 8192
      a(i) = a(i) + i
    end do
    !$omp end target
  end do
#ifdef MENDED
  !$omp end target data
#endif
  total = sum(a)
end subroutine

! Run: fortran_allocatable_changes --content
! Finds: repeated_mapping
! Says: Allocate `a` once
! Saves: 38 copies, 38 allocations
subroutine fortran_allocatable_changes(total)
  real(8) :: total
  real(8), allocatable :: a(:, :)
  integer :: t, i
  allocate(a(4096, 2))
#ifdef MENDED
  !$omp target data map(alloc: a)
#endif
  do t = 1, 20
    a = t
#ifdef MENDED
    !$omp target map(always, tofrom: a)
#else
    !$omp target map(tofrom: a)
#endif
    do i = 1, 4096
      a(i, 2) = a(i, 1) + i
    end do
    !$omp end target
    total = total + sum(a)
  end do
#ifdef MENDED
  !$omp end target data
#endif
end subroutine

! Run: fortran_section_grows --content
! Finds: repeated_mapping
! Says: The section is not always the same
! Saves: 0 copies, 19 allocations
subroutine fortran_section_grows(total)
  real(8) :: total, a(8192)
  integer :: t, i, last
#ifdef MENDED
  !$omp target data map(alloc: a(1:8192))
#endif
  do t = 1, 20
    a = t
    last = 8000 + t
#ifdef MENDED
    !$omp target map(always, tofrom: a(1:last))
#else
    !$omp target map(tofrom: a(1:last))
#endif
    do i = 1, last
      a(i) = a(i) * 2 + i
    end do
    !$omp end target
    total = total + sum(a)
  end do
#ifdef MENDED
  !$omp end target data
#endif
end subroutine

! Run: fortran_correct --content
subroutine fortran_correct(total)
  real(8) :: total, a(8192)
  integer :: t, i
  a = 1
  !$omp target data map(tofrom: a)
  do t = 1, 20
    !$omp target
    do i = 1, 8192
      a(i) = a(i) + i
    end do
    !$omp end target
  end do
  !$omp end target data
  total = sum(a)
end subroutine
