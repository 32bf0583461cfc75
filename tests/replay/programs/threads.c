/* usage: threads serialized|multiple
 * Two threads of rank 0 each take a race: one after the other, or at once. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char orders[2][17];

static void *take(void *argument) {
  int tag = argument == orders[1];
  for (int i = 0; i < 16; i++)
    MPI_Recv(&orders[tag][i], 1, MPI_CHAR, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return NULL;
}

int main(int argc, char **argv) {
  int rank, provided, at_once = !strcmp(argv[1], "multiple");
  pthread_t threads[2];
  MPI_Init_thread(&argc, &argv, at_once ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  srand(getpid());
  for (int i = 0; rank == 0 && i < 2; i++) {
    pthread_create(&threads[i], NULL, take, orders[i]);
    if (!at_once)
      pthread_join(threads[i], NULL);
  }
  for (int i = 0; rank > 0 && i < 16; i++) {
    char digit = '0' + rank;
    usleep(rand() % 1500);
    MPI_Ssend(&digit, 1, MPI_CHAR, 0, at_once ? i % 2 : i / 8, MPI_COMM_WORLD);
  }
  for (int i = 0; rank == 0 && at_once && i < 2; i++)
    pthread_join(threads[i], NULL);
  if (rank == 0)
    printf("%s %s\n", orders[0], orders[1]);
  return MPI_Finalize();
}
