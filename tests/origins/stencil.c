/* Heat in a rod. A spike on rank 0 in one sweep creeps a cell a sweep through the other ranks,
 * which go on sending equal halos ahead of it. The arguments are its height and the tolerance. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define CELLS 3

int main(int argc, char **argv) {
  int rank, size, sweep = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
  double heat[CELLS + 2] = {0}, tolerance = atof(argv[2]), change;
  MPI_Bcast(&tolerance, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD); /* tolerance */
  for (int i = 1; i <= CELLS; i++)
    heat[i] = rank + i;
  do {
    sweep++;
    heat[CELLS] += atof(argv[1]) * (rank == 0) * (sweep == 4);
    MPI_Sendrecv(&heat[CELLS], 1, MPI_DOUBLE, right, 0, &heat[0], 1, MPI_DOUBLE, left, 0, /* spike */
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&heat[1], 1, MPI_DOUBLE, left, 1, &heat[CELLS + 1], 1, MPI_DOUBLE, right, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    double before = heat[0], own = 0;
    for (int i = 1; i <= CELLS; i++) {
      double next = (before + heat[i] + heat[i + 1]) / 3;
      own += fabs(next - heat[i]);
      before = heat[i];
      heat[i] = next;
    }
    MPI_Allreduce(&own, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  } while (change > tolerance); /* convergence */
  if (rank == 0)
    printf("%d", sweep);
  MPI_Finalize();
}
