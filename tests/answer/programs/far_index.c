/* An index, its use and a note, all in one block. */
#include <mpi.h>

static volatile long at;
static volatile int cells[4], note;

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  at = 1;
  cells[at] = 4;
  note = 1;
  return MPI_Finalize();
}
