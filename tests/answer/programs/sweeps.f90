! usage: sweeps LOOP ITERATION
! Loops that store and sum. GCC fuses a sum's product only where it does not vectorise.
! In one loop, one iteration reads another number.
module loops
  implicit none
contains
  real(8) function counting(n, a, u) result(total)
    integer :: n, i
    real(8) :: a(n), u(n)
    total = 0
    do i = 1, n
      u(i) = 0.7d0*a(i) ! the first
      total = total + 0.3d0*u(i)
    end do
  end function

  ! With a step, gfortran tests at the bottom.
  real(8) function stepping(n, step, a, u, v) result(total)
    integer :: n, step, i
    real(8) :: a(n), u(n), v(n)
    total = 0
    do i = 1, n, step
      v(i) = 0.7d0*a(i) ! the second
      u(i) = v(i) - a(i)
      total = total + 0.3d0*u(i)
    end do
  end function

  real(8) function sharing(n, a, u) result(total)
    integer :: n, i
    real(8) :: a(n), u(n)
    total = 0
    !$omp parallel do reduction(+:total)
    do i = 1, n
      u(i) = 0.7d0*a(i)
      total = total + 0.3d0*u(i)
    end do
  end function

  ! These sums are in memory, so each of their steps is a value.
  subroutine adding(n, a, total, short)
    integer :: n, i
    real(8) :: a(n), total
    real(4) :: short
    do i = 1, n
      total = total + 0.3d0*a(i) ! the third
    end do
    do i = 1, n
      short = short - 0.3*real(i)
    end do
  end subroutine

  ! At -O2, only a loop of a known length is vectorised.
  real(8) function fixed(a, u) result(total)
    integer :: i
    real(8) :: a(2048), u(2048)
    total = 0
    do i = 1, 2048
      u(i) = 0.7d0*a(i)
      total = total + 0.3d0*u(i)
    end do
  end function
end module

program sweeps
  use mpi
  use loops
  implicit none
  real(8) :: inputs(5000, 0:3), u(5000), v(5000), sums(6)
  real(4) :: short
  integer :: loop, iteration, n, i, error
  character(20) :: text

  call MPI_Init(error)
  call get_command_argument(1, text)
  read (text, *) loop
  call get_command_argument(2, text)
  read (text, *) iteration
  inputs = spread([(sin(dble(i)), i=1, 5000)], 2, 4)
  ! A number that is read into an array is no value.
  read (text, *) inputs(max(iteration, 1), loop)
  do n = 2040, 2070
    sums(1) = counting(n, inputs(:, 1), u)
    sums(2) = stepping(n, command_argument_count()/2, inputs(:, 2), u, v)
    sums(3) = 0
    short = 0
    call adding(n, inputs(:, 3), sums(3), short)
    sums(4) = short
    sums(5) = sharing(n, inputs(:, 0), u)
    sums(6) = fixed(inputs(n:, 0), u)
    call MPI_Allreduce(MPI_IN_PLACE, sums, 6, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    print '(6(z16, 1x))', sums
  end do
  call MPI_Finalize(error)
end program
