// Sends and watches a NaN and huge numbers with traps on. With an argument, it stops after 3 steps
// of 6, or moves some heat from one cell to another.
#define _GNU_SOURCE
#include <fenv.h>
#include <math.h>
#include <mpi.h>
#include <provscope.h>

int main(int argc, char **argv) {
  int size;
  char fault = argc > 1 ? argv[1][0] : 0;
  double wild[24], heat[24];
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = 0; i < 24; i++)
    wild[i] = i ? 1e308 : NAN, heat[i] = 1 + i % 12;
  if (fault == 'f')
    heat[3] += 0.25, heat[8] -= 0.25;
  feenableexcept(FE_INVALID | FE_OVERFLOW);
  for (int step = 0; step < (fault == 's' ? 3 : 6); step++) {
    provscope_step(step);
    provscope_watch("wild", wild, 24 / size);
    provscope_watch("heat", heat, 24 / size);
    MPI_Bcast(wild, 24, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  }
  fedisableexcept(FE_ALL_EXCEPT);
  MPI_Finalize();
}
