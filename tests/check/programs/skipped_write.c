/* A rank with nothing to write skips a collective write. The argument is its count in step 3. */
#include <mpi.h>
#include <stdlib.h>

static void dump(MPI_File file, int rank, int step, int count) {
  double values[8] = {rank, step};
  if (count == 0) return;
  MPI_File_write_at_all(file, (step * 3 + rank) * 64, values, count, MPI_DOUBLE, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  int rank, latest;
  MPI_File file;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_File_open(MPI_COMM_WORLD, "out.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  for (int step = 0; step < 4; step++) {
    dump(file, rank, step, rank == 2 && step == 2 ? atoi(argv[1]) : 8);
    MPI_Allreduce(&step, &latest, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }
  MPI_File_close(&file);
  MPI_Finalize();
}
