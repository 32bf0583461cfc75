! A field on a ring, with a fault for each first argument:
!   halo     the pressure is read in the halo, which is never exchanged
!   tags     with one rank, both halos have one tag, and are swapped
!   columns  a block of columns shares a value that should be each column's own
!   crash    a run on four ranks fails
! The second argument is the number of columns in a block.
program layout
  use mpi
#ifdef WATCH
  use provscope
#endif
  implicit none
  integer, parameter :: cells = 24
  integer :: rank, ranks, status, n, step, i, width
  real(8), allocatable, asynchronous :: t(:), p(:)
  real(8) :: whole(cells), total, took
  character(8) :: fault, word

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
  call get_command_argument(1, fault)
  call get_command_argument(2, word)
  read (word, *) width
  n = cells / ranks
  allocate (t(0:n + 1), p(0:n + 1))
  t(:) = [(2 + cos(real(i + rank * n, 8)), i = 0, n + 1)]
  p = 1
  took = MPI_Wtime()
  do step = 1, 6
    call exchange(t)
    if (step > 3) p(1:n) = 1 + 0.01d0 * t(1:n)
    if (fault /= 'halo') call exchange(p)
    t(1:n) = 0.6d0 * t(1:n) + 0.3d0 * t(0:n - 1) * p(0:n - 1) + 0.1d0 * t(2:)
    do i = 1, n, width
      if (step > 2) call rain(t(i:min(n, i + width - 1)))
    end do
#ifdef WATCH
    call provscope_step(step)
    call provscope_watch('t', t(1:n))
    call provscope_watch('odd cells', t(1:n:2))
#endif
    call MPI_Gather(t(1), n, MPI_REAL8, whole, n, MPI_REAL8, ranks - 1, MPI_COMM_WORLD, status)
    if (fault == 'crash' .and. ranks == 4 .and. rank == 3 .and. step == 5) call abort()
  end do
  call MPI_Allreduce(sum(t(1:n) / 3), total, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, status)
  took = MPI_Wtime() - took
  call MPI_Allreduce(MPI_IN_PLACE, took, 1, MPI_REAL8, MPI_MAX, MPI_COMM_WORLD, status)
  if (rank == 0) print *, ranks, total
  call MPI_Finalize(status)

contains

  subroutine exchange(f)
    real(8), asynchronous :: f(0:n + 1)
    integer :: below, above, up, down, requests(4)
    below = modulo(rank - 1, ranks)
    above = modulo(rank + 1, ranks)
    up = 0
    down = merge(0, 1, fault == 'tags' .and. ranks == 1)
    call MPI_Irecv(f(0), 1, MPI_REAL8, below, up, MPI_COMM_WORLD, requests(1), status)
    call MPI_Irecv(f(n + 1), 1, MPI_REAL8, above, down, MPI_COMM_WORLD, requests(2), status)
    call MPI_Isend(f(1), 1, MPI_REAL8, below, down, MPI_COMM_WORLD, requests(3), status)
    call MPI_Isend(f(n), 1, MPI_REAL8, above, up, MPI_COMM_WORLD, requests(4), status)
    call MPI_Waitall(4, requests, MPI_STATUSES_IGNORE, status)
  end subroutine

  subroutine rain(w)
    real(8) :: w(:)
    if (fault == 'columns') then
      w = w * (1 - 0.1d0 / (1 + w(size(w))))
    else
      w = w * (1 - 0.1d0 / (1 + w))
    end if
  end subroutine
end program
