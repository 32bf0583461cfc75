/* Plain threads: ones that start others, leave by pthread_exit, or outlive the program. */
#include <pthread.h>
#include <semaphore.h>

#include "common.h"

static sem_t resting;

static void *leaf(void *number) {
  for (long i = 0; i < N; i++) {
    dawdle();
    if ((long)number == 2 && i == planted) detour(); /* plant: leaf */
  }
  pthread_exit(NULL);
}

/* The leaves get their streams in another order each time. */
static void *branch(void *number) {
  pthread_t child;
  dawdle();
  pthread_create(&child, NULL, leaf, number);
#pragma omp parallel for schedule(dynamic) num_threads(2)
  for (int i = 0; i < N / 4; i++) own((long)number * N / 4 + i);
  pthread_join(child, NULL);
  return NULL;
}

static void *rest(void *unused) {
  sem_post(&resting), pause();
  return NULL;
}

int main(int count, char **arguments) {
  pthread_t threads[4], idle;
  start(arguments);
  sem_init(&resting, 0, 0);
  pthread_create(&idle, NULL, rest, NULL);
  sem_wait(&resting);
  for (long i = 0; i < 4; i++) pthread_create(&threads[i], NULL, branch, (void *)i);
  for (long i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  report("pthreads");
  return MPI_Finalize();
}
