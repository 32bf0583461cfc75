! With the argument 0.13, one cell's moisture dips below zero in step 8, and NaN spreads.
program first_nan
  use mpi
  implicit none
  integer :: rank, error, step, i
  real(8) :: moisture(0:8), wind(0:8), drying, total
  character(8) :: argument
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call get_command_argument(1, argument)
  read (argument, *) drying
  moisture = [(1 + 0.5d0*(1 - rank) + 0.1d0*mod(i + 3, 8), i = 0, 8)]
  wind = 0
  do step = 1, 10
    moisture = moisture - drying*0.99d0
    wind(1:) = wind(1:) + sqrt(moisture(1:))
    call MPI_Sendrecv(wind(8), 1, MPI_REAL8, 1 - rank, 0, wind(0), 1, MPI_REAL8, 1 - rank, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    wind(1:) = (wind(1:) + wind(:7))/2
    call MPI_Allreduce(sum(wind(1:)), total, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, error)
    if (rank == 0) print *, step, total
  end do
  call MPI_Finalize(error)
end program
