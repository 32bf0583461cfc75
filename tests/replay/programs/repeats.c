/* usage: repeats dense|derived FAULTY_ROUND
 * Ranks 1 and 2 take turns to talk to rank 0, nearly always in the same way. A derived datatype
 * makes the same messages, but keeps them off the recorder's fast path.
 * PHASE is how many rounds each of three communicators lasts. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Datatype type = MPI_INT;
  if (strcmp(argv[1], "derived") == 0) {
    MPI_Type_contiguous(1, MPI_INT, &type);
    MPI_Type_commit(&type);
  }
  MPI_Comm comm = MPI_COMM_NULL;
  unsigned digest = 0;
  for (int round = 0; round < 3 * PHASE; round++) {
    /* The new communicator may get the old one's handle. It swaps ranks 1 and 2. */
    if (round % PHASE == 0) {
      if (round)
        MPI_Comm_free(&comm);
      MPI_Comm_split(MPI_COMM_WORLD, 0, round == PHASE && rank ? 3 - rank : rank, &comm);
      /* Sends take another way once errors can return. Only then is a message too long. */
      if (round == 2 * PHASE)
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
      MPI_Comm_rank(comm, &rank);
    }
    int partner = round % 37 ? 1 : 2, tag = round % 41 == 0;
    int count = round % 43 == 0 ? 1 : round > 2 * PHASE && round % 53 == 0 ? 3 : 2;
    int data[3] = {round + (round == atoi(argv[2])), digest, 0};
    if (rank == 0) {
      MPI_Status status;
      MPI_Send(NULL, 0, type, partner, 0, comm);
      if (round % PHASE == 20)
        usleep(20000);
      if (MPI_Recv(data, 2, type, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status) == MPI_SUCCESS)
        digest = 31 * digest + data[1] + status.MPI_SOURCE + 4 * status.MPI_TAG;
    } else if (rank == partner) {
      MPI_Recv(NULL, 0, type, 0, 0, comm, MPI_STATUS_IGNORE);
      /* Longer than a replay's quick wait, and than a brief record's times. */
      if (round % PHASE == 30)
        usleep(20000);
      digest += round;
      MPI_Ssend(data, count, type, 0, tag, comm);
    }
    if (round % PHASE == PHASE - 1)
      MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  }
  if (rank == 0)
    printf("%u\n", digest);
  return MPI_Finalize();
}
