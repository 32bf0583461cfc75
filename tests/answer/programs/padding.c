/* usage: padding GARBAGE [OTHER]
 * Gathers two records as bytes, from one call. In the first, rank 1's padding varies in each run,
 * and rank 0's is GARBAGE. The second is longer, and holds OTHER. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, all[6];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int records[2][3] = {{rank, rank ? getpid() : atoi(argv[1])}, {rank, atoi(argv[argc - 1]) * (argc - 2)}};
  for (volatile int at = 0; at < 2; at++) {
    int bytes = (2 + at) * sizeof(int);
    MPI_Allgather(records[at], bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
