// usage: needle recv|probe|waitany ROUNDS ROUND [barriers]
// Two workers report in each round. Only in one does the order matter, and there rank 2 is late.
// Tags or barriers keep the rounds apart. A thousand barriers take minutes on a busy machine.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int take_both(char how, int tag) {
  int values[2], first;
  MPI_Request requests[2];
  MPI_Status status;
  if (how == 'w') {
    for (int i = 0; i < 2; i++)
      MPI_Irecv(&values[i], 1, MPI_INT, i + 1, tag, MPI_COMM_WORLD, &requests[i]);
    MPI_Waitany(2, requests, &first, MPI_STATUS_IGNORE); // picks
    MPI_Waitany(2, requests, &(int){0}, MPI_STATUS_IGNORE);
    return first + 1;
  }
  for (int i = 0; i < 2; i++) {
    status.MPI_SOURCE = MPI_ANY_SOURCE;
    if (how == 'p')
      MPI_Probe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &status); // probes
    MPI_Recv(&values[i], 1, MPI_INT, status.MPI_SOURCE, tag, MPI_COMM_WORLD, &status); // receives
  }
  return values[0];
}

int main(int argc, char **argv) {
  int rank, rounds = atoi(argv[2]), special = atoi(argv[3]), winner = 0;
  int has_barriers = argc > 4;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int round = 1; round <= rounds; round++) {
    int tag = has_barriers ? 0 : round;
    if (rank == 0) {
      int first = take_both(argv[1][0], tag);
      winner += first * (round == special);
    } else {
      if (rank == 2 && round == special)
        usleep(200000);
      MPI_Send(&rank, 1, MPI_INT, 0, tag, MPI_COMM_WORLD);
    }
    if (has_barriers)
      MPI_Barrier(MPI_COMM_WORLD);
  }
  if (rank == 0)
    printf("winner %d\n", winner);
  MPI_Finalize();
}
