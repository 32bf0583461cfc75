// Runs one script for each rank, and prints which message each receive got.
// A step is a letter and a rank: s sends, r receives, i starts a receive, and w waits for all.
// The rank * is the wildcard. A message is its sender and the number of its step.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int rank, sent[32], got[32], receives = 0, open = 0;
  MPI_Request requests[32];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char *script = argv[1 + rank];
  for (int step = 0; script[2 * step]; step++) {
    char letter = script[2 * step];
    int peer = script[2 * step + 1] == '*' ? MPI_ANY_SOURCE : script[2 * step + 1] - '0';
    sent[step] = 100 * rank + step;
    if (letter == 's')
      MPI_Send(&sent[step], 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
    if (letter == 'r')
      MPI_Recv(&got[receives++], 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (letter == 'i')
      MPI_Irecv(&got[receives++], 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[open++]);
    if (letter == 'w')
      MPI_Waitall(open, requests, MPI_STATUSES_IGNORE), open = 0;
  }
  char line[256], *end = line + sprintf(line, "got %d:", rank);
  for (int i = 0; i < receives; i++)
    end += sprintf(end, " %d", got[i]);
  puts(line);
  MPI_Finalize();
}
