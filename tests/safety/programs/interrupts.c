/* Forks and takes signals while the recorder allocates. */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int is_over;
static pthread_t threads[2];
static int started;

static void touch(int unused) { close(open("checkpoint", O_WRONLY | O_CREAT, 0600)); }

static void *touch_under_stdout(void *unused) {
  for (; !is_over; usleep(50)) {
    flockfile(stdout);
    touch(0);
    funlockfile(stdout);
  }
  return unused;
}

static void *flush_all(void *unused) {
  for (; !is_over; usleep(20)) fflush(NULL);
  return unused;
}

static void stop_threads(void) {
  is_over = 1;
  while (started > 0) pthread_join(threads[--started], NULL);
}

static int has_pool;

/* OpenBLAS stops its pool before each fork. */
static void stop_pool(void) {
  if (has_pool) stop_threads();
}

/* A linked library registers its handlers before the recorder is loaded. */
__attribute__((nodebug)) static void register_early(void) { pthread_atfork(stop_pool, NULL, NULL); }
__attribute__((used, section(".preinit_array"))) static void (*early)(void) = register_early;

static void fork_among_threads(void) {
  pthread_create(&threads[started++], NULL, touch_under_stdout, NULL);
  pthread_create(&threads[started++], NULL, flush_all, NULL);
  for (int i = 0; i < 300; i++) {
    if (fork() == 0) _exit(0);
    wait(NULL);
  }
  stop_threads();
}

static void exchange_under_alarms(void) {
  signal(SIGALRM, touch);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  for (int i = 0; i < 100000; i++) {
    int sent[3] = {0}, got[3];
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv(sent, 1, type, 0, 0, got, 1, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
  }
  signal(SIGALRM, SIG_IGN);
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  has_pool = strcmp(argv[1], "pool") == 0;
  if (strcmp(argv[1], "alarm") == 0)
    exchange_under_alarms();
  else
    fork_among_threads();
  puts("done");
  return MPI_Finalize();
}
