/* grow WHAT N: uses N of something, for the check that the recorder's cost grows no faster. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define IS(name) (strcmp(argv[1], name) == 0)
#define WORLD MPI_COMM_WORLD

static void *work(void *count) { return (long)count % 2 ? count : NULL; }

int main(int argc, char **argv) {
  int n = atoi(argv[2]), index, *values = calloc(2 * n, sizeof *values);
  MPI_Request *requests = malloc(n * sizeof *requests);
  MPI_Init(&argc, &argv);
  if (IS("requests") || IS("datatypes") || IS("waitany")) {
    for (int i = 0; i < n; i++) {
      MPI_Datatype type = MPI_INT;
      if (IS("datatypes")) MPI_Type_contiguous(1, MPI_INT, &type), MPI_Type_commit(&type);
      MPI_Irecv(&values[i], 1, type, 0, 0, WORLD, &requests[i]);
      if (IS("datatypes")) MPI_Type_free(&type);
    }
    for (int i = 0; i < n; i++) MPI_Send(&i, 1, MPI_INT, 0, 0, WORLD);
    for (int i = 0; IS("waitany") && i < n; i++) MPI_Waitany(n, requests, &index, MPI_STATUS_IGNORE);
    MPI_Waitall(n, requests, MPI_STATUSES_IGNORE);
  }
  for (int i = 0; IS("tags") && i < n; i++)
    MPI_Sendrecv(&i, 1, MPI_INT, 0, i, values, 1, MPI_INT, MPI_ANY_SOURCE, i, WORLD, MPI_STATUS_IGNORE);
  for (long i = 0; IS("threads") && i < n; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, (void *)i);
    pthread_join(thread, NULL);
  }
  if (IS("size")) {
    MPI_Datatype type;
    memset(values, 1, 2 * n * sizeof *values);
    MPI_Type_vector(n / 1024, 1024, 2048, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Bcast(values, 1, type, 0, WORLD);
  }
  MPI_Finalize();
}
