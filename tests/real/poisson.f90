! usage: poisson SIDE SOLVES
! Solves a convection-diffusion problem on a square grid with MUMPS, for several right-hand sides.
program poisson
  use mpi
  implicit none
  include 'dmumps_struc.h'
  type(dmumps_struc) :: solver
  integer :: side, solves, solve, i, status

  call MPI_Init(status)
  side = argument(1)
  solves = argument(2)
  solver%comm = MPI_COMM_WORLD
  solver%sym = 0
  solver%par = 1
  call run(-1)
  solver%icntl(2:4) = 0
  ! Approximate minimum fill, which is MUMPS's own and uses no random numbers.
  solver%icntl(7) = 2
  if (solver%myid == 0) call assemble()
  call run(4)
  do solve = 1, solves
    if (solver%myid == 0) solver%rhs = [(mod(i * solve, 7), i = 1, solver%n)]
    call run(3)
  end do
  if (solver%myid == 0) then
    print '(a, i0)', 'Result: entries in the factors ', solver%infog(29)
    print '(a, es16.8)', 'Result: norm of the solution', norm2(solver%rhs)
  end if
  call run(-2)
  call MPI_Finalize(status)

contains

  integer function argument(number)
    integer, intent(in) :: number
    character(16) :: word
    call get_command_argument(number, word)
    read (word, *) argument
  end function

  subroutine run(job)
    integer, intent(in) :: job
    solver%job = job
    call dmumps(solver)
    if (solver%infog(1) < 0) call MPI_Abort(MPI_COMM_WORLD, 1, status)
  end subroutine

  subroutine assemble()
    integer :: cell
    solver%n = side**2
    solver%nnz = 0
    allocate (solver%irn(5 * solver%n), solver%jcn(5 * solver%n), solver%a(5 * solver%n))
    allocate (solver%rhs(solver%n))
    do cell = 1, solver%n
      call add(cell, cell, 4d0)
      if (mod(cell, side) /= 1) call add(cell, cell - 1, -1.25d0)
      if (mod(cell, side) /= 0) call add(cell, cell + 1, -0.75d0)
      if (cell > side) call add(cell, cell - side, -1d0)
      if (cell <= solver%n - side) call add(cell, cell + side, -1d0)
    end do
  end subroutine

  subroutine add(row, column, value)
    integer, intent(in) :: row, column
    real(8), intent(in) :: value
    solver%nnz = solver%nnz + 1
    solver%irn(solver%nnz) = row
    solver%jcn(solver%nnz) = column
    solver%a(solver%nnz) = value
  end subroutine
end program
