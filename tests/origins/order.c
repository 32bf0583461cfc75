/* Four ranks. Rank 1 learns something that depends on an order that MPI leaves open, and passes it
 * on to rank 0. The arguments are which order, and which of ranks 2 and 3 is first in round 3,
 * or which operator that round has.
 * They take turns through a file, without a branch, so that only the order differs. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank;

/* The later of the two waits until the earlier's message has been taken. */
static void offer(int first) {
  static const char *const gates[] = {"taken", "."};
  int value = 7;
  char wait[64];
  snprintf(wait, sizeof wait, "until test -e %s; do sleep 0.01; done", gates[rank == first]);
  if (system(wait))
    abort();
  if (rank == 2)
    MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD); /* from two */
  else
    MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD); /* from three */
}

static int winner(int by_wildcard) {
  int values[2], index;
  MPI_Status status;
  MPI_Request requests[2];
  if (by_wildcard) {
    MPI_Recv(values, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status); /* wildcard */
    fclose(fopen("taken", "w"));
    MPI_Recv(values, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    for (int i = 0; i < 2; i++)
      MPI_Irecv(&values[i], 1, MPI_INT, 2 + i, 0, MPI_COMM_WORLD, &requests[i]);
    MPI_Waitany(2, requests, &index, &status); /* waitany */
    fclose(fopen("taken", "w"));
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  unlink("taken");
  return status.MPI_SOURCE;
}

static int sum(int round, MPI_Op operator) {
  const double terms[] = {1e16, -1e16, 0.5, 0.25};
  double term = round == 3 ? terms[rank] : 1, total;
  MPI_Allreduce(&term, &total, 1, MPI_DOUBLE, operator, MPI_COMM_WORLD); /* sum */
  return total ? 2 : 3;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int firsts[] = {0, 2, 2, atoi(argv[2]), 2};
  const MPI_Op operators[] = {[2] = MPI_SUM, [3] = MPI_MAX};
  for (int round = 1; round <= 4; round++) {
    int news = 0;
    if (!strcmp(argv[1], "sum"))
      news = sum(round, operators[firsts[round]]);
    else if (rank == 1)
      news = winner(!strcmp(argv[1], "wildcard"));
    else if (rank > 1)
      offer(firsts[round]);
    if (rank == 1)
      MPI_Send(&news, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    if (rank == 0) {
      MPI_Recv(&news, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (news == 3) /* symptom */
        puts("three");
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
