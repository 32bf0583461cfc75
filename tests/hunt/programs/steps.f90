program steps
  use mpi
  implicit none
  integer :: rank, e, step, cell, weight, total
  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  total = 0
  do step = 1, 9
    do cell = 1, 5000
      weight = 1000*cell + 10*step + rank
      if (mod(weight, 3) == 0) total = total + 1 ! weighed
    end do
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, e)
  end do
  call MPI_Finalize(e)
end program
