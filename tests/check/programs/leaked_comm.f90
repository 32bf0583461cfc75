! Loads as many files as its argument says. MPICH runs out of communicators before 3000.
program leaked_comm
  use mpi
  implicit none
  integer :: rank, error, files, file
  real(8) :: x
  character(8) :: argument
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call get_command_argument(1, argument)
  read (argument, *) files
  x = rank
  do file = 1, files
    call load()
    call analyse()
  end do
  call MPI_Finalize(error)
contains
  subroutine load()
    integer :: readers
    call MPI_Comm_dup(MPI_COMM_WORLD, readers, error)
  end subroutine

  subroutine analyse()
    integer :: row
    call MPI_Comm_split(MPI_COMM_WORLD, 0, rank, row, error)
    call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_REAL8, MPI_MAX, row, error)
    call MPI_Comm_free(row, error)
  end subroutine
end program
