/* usage: to_self dense|derived
 * Passes 1,000 small messages to itself, so that no call ever waits. */
#include <mpi.h>
#include <string.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Datatype type = MPI_INT;
  if (strcmp(argv[1], "derived") == 0) {
    MPI_Type_contiguous(1, MPI_INT, &type);
    MPI_Type_commit(&type);
  }
  for (int round = 0, got; round < 1000; round++) {
    MPI_Send(&round, 1, type, 0, 0, MPI_COMM_WORLD);
    MPI_Recv(&got, 1, type, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return MPI_Finalize();
}
