/* usage: tally HITS
 * Prints and writes its process id, and a count near HITS that a replay cannot force. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  FILE *streams[] = {stdout, fopen("tally.txt", "w")};
  for (int at = 0; at < 2; at++)
    fprintf(streams[at], "process %d: %d hits\n", getpid(), atoi(argv[1]) + getpid() % 997);
  fclose(streams[1]);
  return MPI_Finalize();
}
