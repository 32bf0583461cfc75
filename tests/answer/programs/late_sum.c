/* Fills an array, and does much other work before any of it is sent. */
#include <mpi.h>

static double cells[1000], total;
static volatile int note, other;

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  for (int i = 0; i < 1000; i++) {
    if (i == 100)
      note = i;
    other = 0;
    other = 1;
    cells[i] = i / 4.0; /* fills */
  }
  for (int i = 0; i < 1000000; i++)
    if (i % 3) other++;
  MPI_Allreduce(&cells[999], &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return MPI_Finalize();
}
