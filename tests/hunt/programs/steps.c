// With an argument, rank 1 follows a null pointer in step 7.
#include <mpi.h>

static int *volatile nowhere;

static int weigh(int cell, int step, int rank) {
  int weight = 1000 * cell + 10 * step + rank;
  if (weight % 3 == 0) // weighed
    weight++;
  return weight;
}

int main(int argc, char **argv) {
  int rank, all;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 1; step <= 9; step++) {
    int sum = 0;
    for (int cell = 1; cell <= 50000; cell++)
      sum ^= weigh(cell, step, rank); // calls
    if (argc > 1 && rank == 1 && step == 7)
      sum = *nowhere; // crashes
    MPI_Allreduce(&sum, &all, 1, MPI_INT, MPI_BXOR, MPI_COMM_WORLD); // adds up
  }
  MPI_Finalize();
}
