! Open MPI 5's Fortran binding keeps the converted datatypes inside the request.
program ialltoallw
  implicit none
  include 'mpif.h'
  integer :: error, rank, request, round, one
  integer :: counts(2), offsets(2), types(2), sent(2), received(2)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Type_contiguous(1, MPI_INTEGER, one, error)
  call MPI_Type_commit(one, error)
  counts = 1
  offsets = [0, 4]
  types = one
  sent = rank
  do round = 1, 200
    call MPI_Ialltoallw(sent, counts, offsets, types, received, counts, offsets, types, MPI_COMM_WORLD, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end do
  print '(i0, 1x, i0)', received
  call MPI_Finalize(error)
end program
