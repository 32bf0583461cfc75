// Each rank checks for a file that rank 0 writes. One that misses it throws past a collective.
#include <cstdio>
#include <cstdlib>
#include <mpi.h>
#include <stdexcept>
#include <unistd.h>

static void load(int rank) {
  if (access("state.tmp", R_OK) != 0)
    throw std::runtime_error("no state");
  int n = 42;
  MPI_Bcast(&n, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &n, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (!rank)
    unlink("state.tmp");
  MPI_Barrier(MPI_COMM_WORLD);
  if (!rank) {
    usleep(1000 * atoi(argv[1]));
    fclose(fopen("state.tmp", "w"));
  } else
    usleep(rank == 1 ? 200000 : 700000);
  try {
    load(rank);
  } catch (std::exception &e) {
    fprintf(stderr, "rank %d: %s\n", rank, e.what());
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
