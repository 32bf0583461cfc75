/* Four ranks pass a token down from rank 3 and then reduce. In round 3, rank 2 goes wrong in the
 * way that the argument numbers. */
#include <mpi.h>
#include <stdlib.h>

enum { FINE, CRASH, ABORT, DEADLOCK };

/* The script, which the test writes, returns once so many ranks wait in an MPI call. */
static const char *const waits[] = {"true", "sh until-waiting 3"};

int main(int argc, char **argv) {
  int rank, token = 1, total;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int round = 1; round <= 5; round++) {
    int fault = atoi(argv[1]) * (rank == 2) * (round == 3);
    volatile int *cells[] = {&total, NULL};
    if (rank < 3)
      MPI_Recv(&token, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* token */
    system(waits[(fault == CRASH) + (fault == ABORT)]);
    *cells[fault == CRASH] = 0; /* crash */
    if (fault == ABORT)
      MPI_Abort(MPI_COMM_WORLD, 3); /* abort */
    if (fault == DEADLOCK) { /* wrong turn */
      system("(sh until-waiting 4; kill -ALRM $PPID) &");
      MPI_Recv(&token, 1, MPI_INT, 0, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* deadlock */
    }
    if (rank > 0)
      MPI_Send(&token, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD);
    MPI_Allreduce(&token, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* reduce */
  }
  MPI_Finalize();
}
