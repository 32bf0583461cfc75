! Only rank 0 reads the method, so with `wide` it goes to another collective than the others.
program unshared_option
  use mpi
  implicit none
  integer :: rank, status, step
  real(8) :: x = 1, every(64)
  character(8) :: method = 'near'

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  if (rank == 0) call get_command_argument(1, method)
  do step = 1, 5
    if (step == 3) call remap()
  end do
  call MPI_Finalize(status)
contains
  subroutine remap()
    if (method == 'near') then
      call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_REAL8, MPI_MAX, MPI_COMM_WORLD, status)
    else
      call MPI_Allgather(x, 1, MPI_REAL8, every, 1, MPI_REAL8, MPI_COMM_WORLD, status)
    end if
  end subroutine
end program
