! One expression is fused into a multiply-add under one set of flags. With a drying of 0.13 as the
! argument, one cell's moisture dips below zero in step 8.
program fused
  use mpi
  implicit none
  integer :: me, e, step, i
  real(8) :: u(0:16), h(0:16), q(0:16), w(0:16), drying, total
  complex(8) :: wave
  character(8) :: argument
  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, e)
  call get_command_argument(1, argument)
  read (argument, *) drying
  u = [(1/real(3 + i + 16*me, 8), i=0, 16)]
  h = 1/(1 + u)
  q = [(1.5d0 - 0.5d0*me + 0.125d0*mod(i, 8), i=0, 16)]
  w = 0
  do step = 1, 10
    call halo(u)
    if (step > 3) call friction()
    q = q - drying
    w(1:) = w(1:) + sqrt(q(1:)) ! may be negative
    call halo(w)
    wave = cmplx(u(1), w(1), 8)**2
    call MPI_Allreduce(sum(u(1:)) + sum(w) + real(wave), total, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, e)
    if (me == 0) print *, step, total
  end do
  call MPI_Finalize(e)
contains
  subroutine friction()
    u(1:) = u(1:)*h(1:) - u(:15)*0.93d0 ! fused
  end subroutine

  subroutine halo(f)
    real(8) :: f(0:)
    call MPI_Sendrecv(f(16), 1, MPI_REAL8, 1 - me, 0, f(0), 1, MPI_REAL8, 1 - me, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
  end subroutine
end program
