/* usage: sampled MEAN [max | twice | long]
 * Adds up numbers around MEAN. A replay cannot force their noise of 0.1%. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  double mean = atof(argv[1]), sums[2];
  int count = 1 + (*argv[argc - 1] == 't');
  MPI_Op operator = (MPI_Op[]){MPI_SUM, MPI_MAX}[*argv[argc - 1] == 'm'];
  MPI_Datatype type = (MPI_Datatype[]){MPI_DOUBLE, MPI_LONG}[*argv[argc - 1] == 'l'];
  FILE *source = fopen("/dev/urandom", "r");
  for (int step = 0; step < 20; step++) {
    unsigned bits;
    if (fread(&bits, sizeof bits, 1, source) != 1) return 1;
    double samples[2] = {mean * (1 + 1e-3 * bits / 0xffffffffu)};
    MPI_Allreduce(samples, sums, count, type, operator, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
