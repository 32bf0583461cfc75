! A solver on a ring of ranks. Its argument names the fault that rank 2 makes, mostly in step 3.
program ring
  use mpi
  implicit none
  integer :: rank, size, error, step, sweep
  real(8) :: cells(0:9), total
  character(16) :: wanted
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, size, error)
  call get_command_argument(1, wanted)
  cells = rank
  do step = 1, 5
    do sweep = 1, 4
      if (is_planted('exit') .and. sweep == 3) exit
      if (wanted == 'first-exit' .and. rank == 2 .and. sweep == 3) exit
      call exchange()
      call relax()
    end do
    if (is_planted('barrier')) call MPI_Barrier(MPI_COMM_WORLD, error)
    if (is_planted('gather')) then
      call MPI_Allgather(sum(cells), 1, MPI_REAL8, cells, 1, MPI_REAL8, MPI_COMM_WORLD, error)
    else
      call MPI_Allreduce(sum(cells), total, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, error)
    end if
    if (rank == 0) print *, step, total
  end do
  call MPI_Finalize(error)
contains
  logical function is_planted(fault)
    character(*), intent(in) :: fault
    is_planted = rank == 2 .and. step == 3 .and. wanted == fault
  end function

  subroutine exchange()
    integer :: request
    call MPI_Irecv(cells(0), merge(1, 2, is_planted('short')), MPI_REAL8, modulo(rank - 1, size), &
                   merge(8, 7, is_planted('receive-tag')), MPI_COMM_WORLD, request, error)
    call MPI_Send(cells(8), 2, MPI_REAL8, modulo(rank + 1, size), &
                  merge(8, 7, is_planted('send-tag')), MPI_COMM_WORLD, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end subroutine

  subroutine relax()
    real(8), volatile :: change
    cells(merge(2000000000, 2, is_planted('index'))) = cells(1)
    change = merge(1, 0, is_planted('endless'))
    do while (change > 0); cells(3) = cells(3) + change; end do
  end subroutine
end program
