! Names the arrays that provscope is to compare, and the steps of a run.
!
!     call provscope_step(n)
!     call provscope_watch('temperature', t(1:nx, 1:ny))
!
! Both calls do nothing unless the program is being recorded.
module provscope
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: provscope_step, provscope_watch

  interface provscope_step
    module procedure step_int32, step_int64
  end interface

  interface provscope_watch
    module procedure watch_double, watch_float, watch_int32, watch_int64
  end interface

  ! The recorder is looked up at run time, so the program needs no library.
  interface
    type(c_funptr) function dlsym(library, name) bind(c)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
    end function
  end interface

  abstract interface
    subroutine step_hook(step) bind(c)
      import
      integer(c_int64_t), value :: step
    end subroutine

    subroutine watch_hook(name, length, element, values, count) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: length, count
      integer(c_int), value :: element
      type(c_ptr), value :: values
    end subroutine
  end interface

contains

  subroutine step_int32(step)
    integer(c_int32_t), intent(in) :: step
    call step_int64(int(step, c_int64_t))
  end subroutine

  subroutine step_int64(step)
    integer(c_int64_t), intent(in) :: step
    procedure(step_hook), pointer :: hook
    call c_f_procpointer(dlsym(c_null_ptr, 'provscope_step_1' // c_null_char), hook)
    if (associated(hook)) call hook(step)
  end subroutine

  ! `element` is the size of one value, negated for integers.
  subroutine watch(name, element, values, count)
    character(*), intent(in) :: name
    integer, intent(in) :: element
    type(c_ptr), intent(in) :: values
    integer(c_int64_t), intent(in) :: count
    procedure(watch_hook), pointer :: hook
    call c_f_procpointer(dlsym(c_null_ptr, 'provscope_watch_1' // c_null_char), hook)
    if (associated(hook)) call hook(name, len_trim(name, c_int64_t), int(element, c_int), values, count)
  end subroutine

  subroutine watch_double(name, values)
    character(*), intent(in) :: name
    real(c_double), intent(in), contiguous, target :: values(..)
    call watch(name, 8, c_loc(values), size(values, kind=c_int64_t))
  end subroutine

  subroutine watch_float(name, values)
    character(*), intent(in) :: name
    real(c_float), intent(in), contiguous, target :: values(..)
    call watch(name, 4, c_loc(values), size(values, kind=c_int64_t))
  end subroutine

  subroutine watch_int32(name, values)
    character(*), intent(in) :: name
    integer(c_int32_t), intent(in), contiguous, target :: values(..)
    call watch(name, -4, c_loc(values), size(values, kind=c_int64_t))
  end subroutine

  subroutine watch_int64(name, values)
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in), contiguous, target :: values(..)
    call watch(name, -8, c_loc(values), size(values, kind=c_int64_t))
  end subroutine
end module
