/* usage: sampled MEAN
 * Adds up numbers around MEAN. A replay cannot force their noise of 0.1%. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  double mean = atof(argv[1]), sum;
  FILE *source = fopen("/dev/urandom", "r");
  for (int step = 0; step < 20; step++) {
    unsigned bits;
    if (fread(&bits, sizeof bits, 1, source) != 1) return 1;
    double sample = mean * (1 + 1e-3 * bits / 0xffffffffu);
    MPI_Allreduce(&sample, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
