/* usage: rejoin EXTRA
 * Three steps of races, all through one call site. The second has EXTRA more messages from each
 * sender, so only positions can tell that the third step is the original's third. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, value, extra = atoi(argv[1]);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  srand(getpid());
  double last = MPI_Wtime();
  for (int step = 0; step < 3; step++) {
    int each = 8 + (step == 1) * extra;
    for (int i = 0; i < (rank ? each : 2 * each); i++) {
      if (rank) {
        usleep(rand() % 1500);
        MPI_Send(&rank, 1, MPI_INT, 0, step, MPI_COMM_WORLD);
      } else {
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        printf("%d", value);
      }
      double now = MPI_Wtime();
      if (now < last)
        abort();
      last = now;
    }
    if (rank == 0)
      printf("\n");
  }
  return MPI_Finalize();
}
