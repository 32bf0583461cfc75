/* Statements that follow calls in their blocks. The last note is written only after the sum. */
#include <mpi.h>

static double cell, total;
static volatile int note;

static void fill(int depth) {
  if (depth == 0) {
    note = 1;
    return;
  }
  fill(depth - 1);
  cell = cell + 0.5; /* unwinds */
}

static void sum(int depth) {
  if (depth == 0) {
    MPI_Allreduce(&cell, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return;
  }
  sum(depth - 1);
  note = 3;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  fill(50);
  cell = cell / 4.0; /* divides */
  sum(3);
  return MPI_Finalize();
}
