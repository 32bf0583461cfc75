! usage: counter read|reopen|write|scratch|append
! Opens the file `counter` with the default status. The first two modes use what the last job left there.
program counter
  use mpi
  implicit none
  character(16) :: mode
  integer :: count, status, ierror

  call MPI_Init(ierror)
  call get_command_argument(1, mode)
  count = 0
  if (mode == 'append') then
    open (10, file='counter', position='append')
  else
    open (10, file='counter')
  end if
  if (mode == 'read' .or. mode == 'reopen') then
    read (10, *, iostat=status) count
    rewind (10)
  end if
  if (mode == 'reopen') then
    close (10)
    open (10, file='counter', status='replace')
  end if
  write (10, *) count + 1
  if (mode == 'scratch') then
    rewind (10)
    read (10, *) count
    close (10)
    open (10, file='counter')
    read (10, *) count
  end if
  close (10)
  ! This differs in every job, so a baseline always has something to set aside.
  print *, 'process', getpid()
  call MPI_Finalize(ierror)
end program
