module physics
contains
  subroutine radiate(input, total)
    use mpi_f08
    integer :: input, total
    call absorb()
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  contains
    subroutine absorb()
      if (input == 2) total = total + 2 ! decides
    end subroutine
  end subroutine
end module
