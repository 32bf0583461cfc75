/* Reads the file `counter`, and leaves the next number there for the next job. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int count;
  MPI_Init(&argc, &argv);
  FILE *file = fopen("counter", "r");
  if (fscanf(file, "%d", &count) != 1) return 1;
  fclose(file);
  MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
  file = fopen("counter", "w");
  fprintf(file, "%d\n", count + 1);
  fclose(file);
  return MPI_Finalize();
}
