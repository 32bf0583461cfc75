! A wildcard probe sizes the buffer; a second wildcard then receives, maybe another message.
program probe
  use mpi
  implicit none
  interface
    subroutine usleep(n) bind(c)
      integer, value :: n
    end subroutine
  end interface
  integer :: rank, e, k, n, late, st(MPI_STATUS_SIZE), buf(64), owner(2)
  character(8) :: arg
  logical :: flag
  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call get_command_argument(1, arg); read (arg, *) late
  if (rank > 0) then
    buf = rank
    call usleep(100000 + merge(200000, 0, (rank == 1) .eqv. (late == 1)))
    call MPI_Send(buf, 12 - 4*rank, MPI_INTEGER, 0, 7, MPI_COMM_WORLD, e)
  else
    do k = 1, 2
      call MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, st, e)
      call MPI_Get_count(st, MPI_INTEGER, n, e)
      call usleep(500000)
      call MPI_Iprobe(1, 99, MPI_COMM_WORLD, flag, st, e) ! lets the library see both messages
      call MPI_Recv(buf, n, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, st, e)
      owner(k) = buf(1)
    end do
    print *, owner
  end if
  call MPI_Barrier(MPI_COMM_WORLD, e)
  call MPI_Finalize(e)
end program
