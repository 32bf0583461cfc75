/* Rank 0 takes a number from each other rank as it comes. The rank in argv[1] goes first. With
 * argv[2], the order reaches the result. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, first = atoi(argv[1]);
  double total = 0, value;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int turn = 0; turn < 2 && rank == 0; turn++) {
    MPI_Recv(&value, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    total = total * (1 + 1e-12 * (argc - 2)) + value;
  }
  if (rank > 0) {
    value = rank;
    usleep(500000 * (rank != first));
    MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0)
    printf("%.17g\n", total);
  return MPI_Finalize();
}
