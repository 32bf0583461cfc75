// A buffer is refilled before its send has been waited for. The message is too large to leave at
// once, so the receiver gets what argv[1] has put there.
#include <cstdio>
#include <cstdlib>
#include <mpi.h>

const int N = 100000;
static double buffer[N];

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    MPI_Request request;
    MPI_Isend(buffer, N, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &request);
    buffer[N - 1] = atoi(argv[1]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Recv(buffer, N, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("%g\n", buffer[N - 1]);
  }
  MPI_Finalize();
}
