/* Two threads receive with one tag on one communicator, so either may get the other's message. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static int rank, slow;
static double got[2];

static void *work(void *arg) {
  long id = (long)arg;
  double v = 10 + id;
  if (rank == 1) {
    usleep(300000 + 100000 * id);
    MPI_Send(&v, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  } else {
    usleep(150000 * (id != slow));
    MPI_Recv(got + id, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return NULL;
}

int main(int argc, char **argv) {
  int p;
  pthread_t t[2];
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &p);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  slow = atoi(getenv("SLOW"));
  for (long i = 0; i < 2; i++)
    pthread_create(t + i, NULL, work, (void *)i);
  for (int i = 0; i < 2; i++)
    pthread_join(t[i], NULL);
  MPI_Bcast(got, 2, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  if (!rank)
    printf("%g %g\n", got[0], got[1]);
  MPI_Finalize();
}
