// Each check holds in every order that MPI allows. With the argument "once", it fails if it has run before.
#include <assert.h>
#include <mpi.h>
#include <stdio.h>

#define SEND(to, tag) MPI_Send(&rank, 1, MPI_INT, to, tag, MPI_COMM_WORLD)
#define RECEIVE(from, tag) MPI_Recv(&got[2], 1, MPI_INT, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE)

int main(int argc, char **argv) {
  int rank, got[3], flag, input;
  MPI_Request requests[2];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    assert(scanf("%d", &input) == 1);
    assert(argc == 1 || fopen("result", "wx"));
    // The third receive ends after the second is matched, and that after the first.
    MPI_Irecv(&got[0], 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&got[1], 1, MPI_INT, 1, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[1]);
    RECEIVE(1, 1);
    SEND(2, 0);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    assert(got[0] == 1);
    MPI_Probe(2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Iprobe(2, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    assert(flag);
    RECEIVE(2, 0);
    RECEIVE(MPI_ANY_SOURCE, 9);
    RECEIVE(MPI_ANY_SOURCE, 9);
  } else if (rank == 1) {
    SEND(0, 0), SEND(0, 1), SEND(0, 1), SEND(0, 9);
  } else {
    RECEIVE(0, 0), SEND(0, 0), SEND(0, 9);
  }
  MPI_Finalize();
}
