// Rank 0 takes two partial results with a wildcard, and weighs them by their order. With HANG set,
// the rare order leaves it waiting for a message that it has already taken. With MARK set,
// the answer depends on whether an earlier job has left that file.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int late = getenv("LATE") ? atoi(getenv("LATE")) : 2;
  const char *mark = getenv("MARK");
  double x = rank + 1 + (mark ? access(mark, F_OK) : 0);
  for (int step = 0; step < 3; step++) {
    if (rank == 0) {
      double a, b;
      MPI_Recv(&a, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // races
      MPI_Recv(&b, 1, MPI_DOUBLE, getenv("HANG") ? 2 : MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      x = 0.7 * a + 0.3 * b;
    } else {
      usleep(rank == (step == 0 ? late : 2) ? 300000 : 0);
      x += rank;
      MPI_Send(&x, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD); // competes
    }
    MPI_Bcast(&x, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  }
  if (rank == 0)
    printf("answer %.12f\n", x);
  if (rank == 0 && mark)
    fclose(fopen(mark, "w"));
  MPI_Finalize();
}
