/* Rank 1 ends as its argument says, while the others wait for it. */
#include <mpi.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *wanted;
static int *volatile nowhere;
static void (*volatile no_function)(void);
static volatile int zero;
static sigjmp_buf safety;

static int descend(int depth) { volatile char frame[512] = {depth}; return zero ? 0 : descend(depth + 1) + frame[0]; }

static void report(int number) {
  printf("handled %d\n", number);
  exit(7);
}

static void recover(int number) { siglongjmp(safety, number); }

static void go_on(int number) { zero = 0 * number; }

static int is(const char *how) { return !strcmp(how, wanted); }

static void end(const char *how) {
  struct sigaction action;
  if (is("segv")) *nowhere = 1;
  if (is("pointer")) no_function();
  if (is("division")) zero = 7 / zero;
  if (is("overflow")) descend(0);
  if (is("abort")) abort();
  if (is("mpi-abort")) MPI_Abort(MPI_COMM_WORLD, 5);
  if (is("exit")) exit(3);
  if (is("kill")) sleep(2), raise(SIGKILL);
  if (is("count")) MPI_Send(how, -5, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
  if (is("rank")) MPI_Isend(how, 1, MPI_CHAR, 9, 0, MPI_COMM_WORLD, &(MPI_Request){0});
  if (is("handler")) signal(SIGSEGV, report), *nowhere = 2;
  if (is("no-stack")) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report, .sa_flags = SA_ONSTACK}, NULL);
    descend(0);
  }
  if (is("small-stack")) {
    static char data[1 << 15], stack_and_data[sizeof data + 8192];
    sigaltstack(&(stack_t){stack_and_data + sizeof data, 0, 8192}, NULL);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = go_on, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGABRT);
    printf("handled, and the data differs by %d\n", memcmp(data, stack_and_data, sizeof data));
  }
  if (is("returned")) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (MPI_Ssend(how, 1, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_WORLD)) exit(4);
  }
  if (is("recovers")) {
    sigaction(SIGTERM, NULL, &action);
    printf("default %d, flags %d\n", action.sa_handler == SIG_DFL, action.sa_flags & SA_SIGINFO);
    signal(SIGSEGV, recover);
    for (volatile int round = 0; round < 3; round++)
      if (!sigsetjmp(safety, 1)) *nowhere = 3;
    printf("own handler %d\n", signal(SIGSEGV, SIG_DFL) == recover);
  }
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  wanted = argv[1];
  if (is("kill-among-busy")) sleep(rank == 1 ? 2 : 60), raise(SIGKILL);
  if (rank == 1) end(wanted);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
