/* usage: counter w|r+
 * Reads the file `counter` if there is one, and leaves the next number there for the next job. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int count = 0, in_place = argv[1][0] == 'r';
  MPI_Init(&argc, &argv);
  FILE *file = fopen("counter", in_place ? "r+" : "r");
  if (file && fscanf(file, "%d", &count) != 1) return 1;
  MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (!in_place) file = fopen("counter", "w");
  rewind(file);
  fprintf(file, "%d\n", count + 1);
  fclose(file);
  return MPI_Finalize();
}
