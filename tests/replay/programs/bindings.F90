! A race through each of Fortran's three bindings, chosen with -DBINDING=1, 2 or 3.
program bindings
#if BINDING == 3
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(12)
#define STATUS MPI_STATUS_IGNORE
#elif BINDING == 2
  use mpi
  implicit none
  integer :: requests(12)
#else
  implicit none
  include 'mpif.h'
  integer :: requests(12)
#endif
#if BINDING != 3
  ! One integer in, a status is less aligned than C's.
  integer, save :: room(MPI_STATUS_SIZE + 1)
#define STATUS room(2:)
#endif
  integer :: rank, error, i, which, polls, value, values(12), order(12)
  logical :: done
  double precision :: start

  call MPI_Init(error)
  start = MPI_Wtime()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (rank == 0) then
    do i = 1, 12
      call MPI_Recv(value, 1, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, STATUS, error) ! the wildcard
      order(i) = value
    end do
    print *, 'recv', order
    do i = 1, 12
      call MPI_Irecv(values(i), 1, MPI_INTEGER, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, requests(i), error)
    end do
    polls = 0
    do i = 1, 12
      done = .false.
      do while (.not. done)
        call MPI_Testany(12, requests, which, done, STATUS, error)
        polls = polls + 1
      end do
    end do
    print *, 'testany', polls, values
    print *, 'wtime', MPI_Wtime() - start
  else
    do i = 0, 11
      call dawdle()
      call MPI_Send(rank, 1, MPI_INTEGER, 0, i / 6, MPI_COMM_WORLD, error)
    end do
  end if
  call MPI_Allreduce(MPI_IN_PLACE, rank, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)

contains

  subroutine dawdle()
    interface
      subroutine usleep(microseconds) bind(c)
        integer, value :: microseconds
      end subroutine
    end interface
    real :: fraction
    call random_number(fraction)
    call usleep(int(1500 * fraction))
  end subroutine
end program
