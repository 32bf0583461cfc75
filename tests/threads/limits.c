/* What cannot be forced or aligned. The second argument picks the case. */
#include <semaphore.h>
#include <signal.h>
#include <string.h>

#include "common.h"

/* The input decides which thread is first, as luck could. It does so by the counts of two
 * semaphores, so that the only branch to differ is the one that reads the shared flag. */
static void race(void) {
  static volatile int written;
  sem_t may_write, may_read;
  sem_init(&may_write, 0, planted < 0);
  sem_init(&may_read, 0, planted >= 0);
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) {
      sem_wait(&may_write);
      written = 1;
      sem_post(&may_read);
    } else {
      sem_wait(&may_read);
      if (written) detour(); /* the race */
      sem_post(&may_write);
    }
  }
}

static void detached_task(void) {
  int done = 0;
#pragma omp parallel
#pragma omp single
  {
    omp_event_handle_t event;
#pragma omp task detach(event) depend(out : done) shared(done)
    done = 1;
#pragma omp task
    omp_fulfill_event(event);
#pragma omp task depend(in : done) shared(done)
    printf("done = %d\n", done);
  }
}

/* The second team runs on a thread that the region left behind. */
static void teams(void) {
#pragma omp parallel
  dawdle();
#pragma omp teams distribute num_teams(2)
  for (int i = 0; i < N; i++) own(i);
}

static void crash(void) {
#pragma omp parallel for schedule(monotonic : dynamic) ordered
  for (int i = 0; i < N; i++) {
    own(i);
#pragma omp ordered
    {
      printf("%d by %d\n", i, owner[i]);
      fflush(stdout);
      if (i == 5 + planted) detour(); /* before the crash */
      kill(getpid(), SIGKILL * (i == planted + N / 2 && planted > 0));
    }
  }
}

static void all_at_once(int rank) {
#pragma omp parallel
  for (int round = 0; round < N; round++) {
    int tag = omp_get_thread_num(), value = round;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, tag, 1 - rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

int main(int count, char **arguments) {
  int level, rank;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  planted = atol(arguments[1]);
  if (!strcmp(arguments[2], "race")) race();
  if (!strcmp(arguments[2], "detach")) detached_task();
  if (!strcmp(arguments[2], "teams")) teams();
  if (!strcmp(arguments[2], "crash")) crash();
  if (!strcmp(arguments[2], "multiple")) all_at_once(rank);
  return MPI_Finalize();
}
