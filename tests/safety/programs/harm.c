/* harm MODE: programs that a careless recorder would damage. Each prints "fine" at its end. */
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IS(name) (strcmp(argv[1], name) == 0)

static volatile int seen;

static void count(int number) { seen++; }

static void *branch_at_random(void *rounds) {
  unsigned state = 1;
  for (long i = 0; i < (long)rounds; i++) {
    state = state * 1664525 + 1013904223;
    if (state >> 31) seen += 0;
  }
  return NULL;
}

static void add(void *in, void *out, int *len, MPI_Datatype *type) {
  for (int i = 0; i < *len; i++) ((int *)out)[i] += ((int *)in)[i];
}

int main(int argc, char **argv) {
  FILE *files[8];
  for (int i = 0; IS("close") && i < 8; i++) {
    char name[16];
    if (i == 0) closefrom(3);
    sprintf(name, "out%d", i);
    files[i] = fopen(name, "w+");
    fputs("result", files[i]);
    fflush(files[i]);
  }
  MPI_Init(&argc, &argv);
  if (IS("limit")) setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000});
  if (IS("close") || IS("limit")) branch_at_random((void *)3000000);
  if (IS("count")) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (MPI_Send(&argc, 1 << 28, MPI_INT, 99, 0, WORLD) == MPI_SUCCESS) abort();
  }
  if (IS("stack")) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 16384);
    if (pthread_create(&thread, &small, branch_at_random, (void *)1000000)) abort();
    pthread_join(thread, NULL);
  }
  if (IS("operator")) {
    int one = 1, sum, found;
    MPI_Op op;
    MPI_Request request;
    MPI_Op_create(add, 1, &op);
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, op, WORLD, &request);
    for (int i = 0; i < 20; i++) {
      usleep(2000);
      MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (sum != 2) abort();
  }
  if (IS("signal")) {
    signal(SIGUSR1, count);
    MPI_Barrier(WORLD);
    fclose(fopen("ready", "w"));
    while (!seen) usleep(1000);
    for (int i = 0; i < 300; i++) usleep(1000);
    if (seen != 1) abort();
  }
  if (IS("wait")) {
    fclose(fopen("ready", "w"));
    while (access("go", F_OK)) usleep(1000);
  }
  puts("fine");
  MPI_Finalize();
}
