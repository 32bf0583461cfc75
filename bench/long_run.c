/* usage: mpirun -n 2 long_run exchange|poll STEPS
 * What a recorder could pile up: ever new tags, lengths, requests, types and communicators, or polls
 * that find nothing. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { TAGS = 32749, MOST_WORDS = 61, STEPS_PER_COMMUNICATOR = 100 };

static void exchange(long steps, int rank) {
  int in[MOST_WORDS], out[MOST_WORDS] = {0};
  for (long step = 0; step < steps;) {
    MPI_Comm comm;
    MPI_Datatype word;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Type_contiguous(1, MPI_INT, &word);
    MPI_Type_commit(&word);
    for (long end = step + STEPS_PER_COMMUNICATOR; step < end; step++) {
      int tag = step % TAGS, words = 1 + step % MOST_WORDS;
      MPI_Request requests[2];
      out[0] = step;
      MPI_Irecv(in, words, word, MPI_ANY_SOURCE, tag, comm, &requests[0]);
      MPI_Isend(out, words, word, 1 - rank, tag, comm, &requests[1]);
      MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Type_free(&word);
    MPI_Comm_free(&comm);
  }
}

static void poll_in_vain(long steps) {
  int found = 0;
  for (long step = 0; step < steps && !found; step++)
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "poll") == 0)
    poll_in_vain(atol(argv[2]));
  else
    exchange(atol(argv[2]), rank);
  return MPI_Finalize();
}
