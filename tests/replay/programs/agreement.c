/* usage: agreement truncated
 *        agreement threaded SWAPPED
 * Rank 0 sends rank 1 two messages: both too long, or after another thread has called MPI. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static int data[4];

static void *read_clock(void *time) {
  *(double *)time = MPI_Wtime();
  return NULL;
}

static void first(void) { MPI_Send(data, 4, MPI_INT, 1, 0, MPI_COMM_WORLD); }
static void second(void) { MPI_Send(data, 4, MPI_INT, 1, 1, MPI_COMM_WORLD); }

int main(int argc, char **argv) {
  int rank, provided, threaded = !strcmp(argv[1], "threaded");
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (threaded) {
    double time;
    pthread_t thread;
    pthread_create(&thread, NULL, read_clock, &time);
    pthread_join(thread, NULL);
  }
  int swapped = threaded && atoi(argv[2]);
  if (rank == 0) {
    (swapped ? second : first)();
    (swapped ? first : second)();
  }
  for (int tag = 0; rank == 1 && tag < 2; tag++) {
    int code = MPI_Recv(data, threaded ? 4 : 2, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if ((code == MPI_SUCCESS) != threaded)
      MPI_Abort(MPI_COMM_WORLD, 3);
  }
  return MPI_Finalize();
}
