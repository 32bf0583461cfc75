C     Fixed form with the preprocessor and mpif.h. The input says which
C     part of the program takes another branch.
      PROGRAM MODEL
      USE PHYSICS
      INCLUDE 'mpif.h'
      CHARACTER*8 WORD
      CALL MPI_INIT(IERR)
      CALL GETARG(1, WORD)
      READ (WORD, *) INPUT
      ITOTAL = 0
      DO 10 K = 1, 3
#ifdef WITH_SOURCE
         IF (INPUT .EQ. 1 .AND.                 ! decides
     &       K .EQ. 2) ITOTAL = ITOTAL + 1
#endif
   10 CONTINUE
      CALL RADIATE(INPUT, ITOTAL)
      CALL KERNEL(INPUT, ITOTAL)
      PRINT '(I0)', ITOTAL
      CALL MPI_FINALIZE(IERR)
      END
