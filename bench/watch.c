// usage: watch LENGTH WATCHED TIMES
#include <mpi.h>
#include <provscope.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  long length = atol(argv[1]);
  double *field = malloc(length * sizeof *field);
  for (long i = 0; i < length; i++)
    field[i] = 1.0 / (i + 1);
  for (int step = 0; step < atoi(argv[3]); step++) {
    provscope_step(step);
    provscope_watch("field", field, atol(argv[2]));
  }
  free(field);
  MPI_Finalize();
}
