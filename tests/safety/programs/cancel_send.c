/* Cancels sends of growing size, each after it has been received. */
#include <mpi.h>
#include <stdio.h>

static char data[1000000];

int main(int argc, char **argv) {
  int rank, cancelled = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int size = 1; size <= (int)sizeof data; size *= 100) {
    MPI_Request request;
    MPI_Status status;
    if (rank == 0)
      MPI_Isend(data, size, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
    else
      MPI_Recv(data, size, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
      int flag;
      MPI_Cancel(&request);
      MPI_Wait(&request, &status);
      MPI_Test_cancelled(&status, &flag);
      cancelled += flag;
      MPI_Send(data, 4, MPI_CHAR, 1, 1, MPI_COMM_WORLD);
    } else
      MPI_Recv(data, 4, MPI_CHAR, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  if (rank == 0) printf("%d cancelled\n", cancelled);
  return MPI_Finalize();
}
