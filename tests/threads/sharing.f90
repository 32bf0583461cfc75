! What Fortran's OpenMP has beside C's, and the constructs that GCC expands in ways of its own.
module threads
  use omp_lib
  implicit none
  integer, parameter :: n = 48
  integer :: planted, owner(0:n - 1) = 0
  integer(8) :: order = 0
  integer, volatile :: detours = 0
contains
  ! Makes every run's schedule its own.
  subroutine own(index)
    use iso_c_binding
    interface
      subroutine usleep(time) bind(c)
        import
        integer(c_int), value :: time
      end subroutine
    end interface
    integer, value :: index
    real :: noise
    call random_number(noise)
    call usleep(int(250 * noise))
    owner(index) = omp_get_thread_num()
  end subroutine

  subroutine append(value)
    integer, value :: value
    order = mod(order * 1000003 + value + 1, 2147483647_8)
  end subroutine

  subroutine report(construct, sum)
    character(*) :: construct
    real(8) :: sum
    integer :: i
    do i = 0, n - 1
      call append(owner(i))
    end do
    print '(a, 1x, i0, 1x, z16)', construct, order, sum
    owner = 0
    order = 0
  end subroutine

  ! Terms whose sum depends on the order of adding.
  real(8) function term(i)
    integer, value :: i
    term = (mod(i, 2) * 2 - 1) * 1d9 / (i + 3) + 1d-3 * i * i
  end function
end module

program sharing
  use threads
  implicit none
  external MPI_Init_thread, MPI_Finalize
  character(8) :: word
  integer(omp_lock_kind) :: lock
  integer :: i, chosen, status, level
  real(8) :: sum, values(n)

  call MPI_Init_thread(1, level, status)
  call get_command_argument(1, word)
  read (word, *) planted

  sum = 0
  !$omp parallel do schedule(static, 1) reduction(+: sum)
  do i = 0, n - 1
    call own(i)
    sum = sum + term(i)
    if (i == planted) detours = 1 ! plant: cyclic !
  end do
  call report('cyclic', sum)

  !$omp parallel do schedule(dynamic, 3)
  do i = 2 * n - 2, 0, -2
    call own(i / 2)
    if (i == 2 * planted) detours = 1 ! plant: downward !
  end do
  call report('downward', 0d0)

  !$omp parallel do simd schedule(dynamic, 4)
  do i = 0, n - 1
    call own(i)
    if (i == planted) detours = 1 ! plant: simd !
  end do
  call report('simd', 0d0)

  call omp_init_lock(lock)
  !$omp parallel private(i, chosen)
  do i = 0, n - 1
    !$omp single
    call own(i)
    chosen = i
    if (i == planted) detours = 1 ! plant: copyprivate !
    !$omp end single copyprivate(chosen)
    if (chosen /= i) error stop
  end do
  !$omp end parallel
  call report('copyprivate', 0d0)

  !$omp parallel
  !$omp workshare
  values = 2
  sum = maxval(values + 1)
  !$omp end workshare
  !$omp do
  do i = 0, n - 1
    call own(i)
    call omp_set_lock(lock)
    call append(i)
    call omp_unset_lock(lock)
    if (i == planted) detours = 1 ! plant: lock !
  end do
  !$omp end parallel
  print '(a, f4.1)', 'workshare =', sum
  call report('lock', 0d0)

  sum = 0
  !$omp parallel
  !$omp single
  !$omp taskloop grainsize(4) reduction(+: sum)
  do i = 0, n - 1
    call own(i)
    sum = sum + term(i)
    if (i == planted) detours = 1 ! plant: taskloop !
  end do
  !$omp end single
  !$omp end parallel
  call report('taskloop', sum)
  call MPI_Finalize(status)
end program
