/* Six ranks. A value goes 4 -> 3 -> 1 -> 0 by a send, a broadcast and a reduction on two
 * sub-communicators, and another goes 2 -> 5. The arguments are the iterations in which ranks 4
 * and 2 spoil their value, and when a timing is reduced. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int alarms;

static void reduce_timing(double start) {
  double spent = MPI_Wtime() - start, longest;
  MPI_Allreduce(&spent, &longest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD); /* timing */
}

static void relay(int rank, int step, int spoilt, MPI_Comm odd, MPI_Comm low) {
  int value = 0, sum = 0;
  if (rank == 4) {
    value = step + 100 * (step == spoilt);
    MPI_Send(&value, 1, MPI_INT, 3, 0, MPI_COMM_WORLD); /* far fault */
  }
  if (rank == 3)
    MPI_Recv(&value, 1, MPI_INT, 4, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (odd != MPI_COMM_NULL)
    MPI_Bcast(&value, 1, MPI_INT, 1, odd); /* broadcast */
  if (low != MPI_COMM_NULL)
    MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, 0, low);
  if (sum > 100) /* far symptom */
    alarms++;
}

static void pair(int rank, int step, int spoilt) {
  int value = step;
  MPI_Request request;
  if (rank == 2) {
    if (step == spoilt) /* near fault */
      value = -1;
    MPI_Isend(&value, 1, MPI_INT, 5, step, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  if (rank == 5) {
    MPI_Irecv(&value, 1, MPI_INT, 2, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    for (int done = 0; !done;)
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (value < 0) /* near symptom */
      alarms++;
  }
}

int main(int argc, char **argv) {
  int rank;
  MPI_Comm odd, low;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 1 || rank == 3 ? 0 : MPI_UNDEFINED, rank, &odd);
  MPI_Comm_split(MPI_COMM_WORLD, rank < 2 ? 0 : MPI_UNDEFINED, rank, &low);
  const char *timing = argv[3];
  double start = MPI_Wtime();
  if (!strcmp(timing, "before"))
    reduce_timing(start);
  for (int step = 1; step <= 10; step++) {
    relay(rank, step, atoi(argv[1]), odd, low);
    pair(rank, step, atoi(argv[2]));
    if (!strcmp(timing, "always"))
      reduce_timing(start);
  }
  if (!strcmp(timing, "after"))
    reduce_timing(start);
  printf("%d alarms\n", alarms);
  MPI_Finalize();
}
