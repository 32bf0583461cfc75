! Moisture drifts round a ring of columns, and falls as rain wherever a column is saturated.
! The input is the evaporation over each rank's part, in a namelist.
module atmosphere
  use mpi
  implicit none
  integer, parameter :: ranks = 3, columns = 8
  real(8), parameter :: saturation = 1
  ! Column 0 is the halo.
  real(8) :: moisture(0:columns) = 0.5d0, rain = 0
  integer :: rank, status

contains

  subroutine advect()
    call MPI_Sendrecv(moisture(columns), 1, MPI_REAL8, mod(rank + 1, ranks), 0, &
                      moisture(0), 1, MPI_REAL8, mod(rank + ranks - 1, ranks), 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE, status)
    moisture(1:) = 0.8d0 * moisture(1:) + 0.2d0 * moisture(:columns - 1)
  end subroutine

  subroutine condense()
    integer :: column
    do column = 1, columns
      if (moisture(column) > saturation) then
        rain = rain + moisture(column) - 0.5d0
        moisture(column) = 0.5d0
      end if
    end do
  end subroutine
end module

program rainfall
  use atmosphere
  implicit none
  real(8) :: evaporation(0:ranks - 1)
  character(256) :: path
  integer :: day, unit
  namelist /surface/ evaporation

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  call get_command_argument(1, path)
  open (newunit=unit, file=path, action='read')
  read (unit, surface)
  close (unit)
  do day = 1, 12
    call advect()
    moisture(columns / 2) = moisture(columns / 2) + evaporation(rank)
    call condense()
  end do
  call MPI_Allreduce(MPI_IN_PLACE, rain, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, status)
  if (rank == 0) print '(a, f6.3)', 'rain:', rain
  call MPI_Finalize(status)
end program
