! Each input takes one decision the other way. Input 20 changes only the sizes of arrays.
module shapes
  implicit none
  integer :: input, last, total = 0
  type :: shape
  contains
    procedure :: grow => grow_shape
  end type
  type, extends(shape) :: square
  contains
    procedure :: grow => grow_square
  end type
contains
  subroutine grow_shape(self)
    class(shape) :: self
    total = total + 1
  end subroutine

  subroutine grow_square(self)
    class(square) :: self
    total = total + 2
  end subroutine

  elemental integer function clamped(value)
    integer, intent(in) :: value
    clamped = value
    if (value > 3) clamped = 3 ! in an elemental function
  end function
end module

subroutine outside(values, count)
  use shapes
  integer :: count, values(count)
  total = total + sum(values)
  if (input == 1 .and. & ! in an external procedure
      count > 0) then
    total = total + 1
  end if
end subroutine

program language
  use shapes
  implicit none
  class(shape), allocatable :: thing, other
  integer, allocatable :: numbers(:)
  character(:), allocatable :: text
  character(8) :: word
  integer :: i, j, flags(4)

  call get_command_argument(1, word)
  read (word, *) input
  numbers = [(i, i = 1, 6 + 5 * (input / 20))]
  numbers = [numbers, maxval(numbers), count(numbers > 2)]
  where (mod(numbers, 2) == 0) numbers = -numbers
  text = repeat('x', size(numbers)) // trim(word)
  call outside(numbers(1:size(numbers):2), 2)

  select case (merge('b', 'a', input == 2)) ! on a string
  case ('a')
    total = total + 3
  case default
    total = total + 4
  end select

  allocate (square :: thing, other)
  call replace(thing, merge(1, 0, input == 3))
  call thing%grow() ! through a binding
  call replace(other, merge(1, 0, input == 4))
  select type (other) ! on a type
  type is (square)
    total = total + 5
  class default
    total = total + 6
  end select

  call replace(other, merge(1, 0, input == 9))
  deallocate (thing)
  allocate (thing, source=other) ! copies

  flags = clamped([1, 2, 3 + merge(1, 0, input == 5), 0])
  do concurrent (i = 1:3 + merge(1, 0, input == 6)) ! concurrent
    flags(i) = flags(i) + 1
    total = total + flags(i)
  end do

  last = 3 + 1 / (1 + abs(input - 10))
  do concurrent (i = 1:4, i <= last) ! masked
    flags(i) = 0
  end do
  if &  ! continued
    (input == 11) then
    total = total + 1
  end if

  rows: do i = 9, 1, -2
    do j = 1, 3
      if (i == 5 .and. j == merge(2, 0, input == 7)) cycle rows ! leaves the inner loop
      total = total + j
    end do
  end do rows

  word = merge('x', '1', input == 8)
  read (word, *, err=10) i ! reads
  total = total + i
10 print '(i0)', total + len(text) + len(text)

contains

  ! It replaces the object without a decision of its own.
  subroutine replace(object, is_plain)
    class(shape), allocatable :: object
    integer :: is_plain
    type :: box
      class(shape), allocatable :: content
    end type
    type(box) :: boxes(0:1)
    allocate (square :: boxes(0)%content)
    allocate (shape :: boxes(1)%content)
    call move_alloc(boxes(is_plain)%content, object)
  end subroutine
end program
