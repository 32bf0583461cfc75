/* plugins LIBRARY...: loads each privately after MPI_Init, as Python does, and prints its sum.
   With -DPLUGIN it is such a library, whose constructor waits for a thread. */
#include <stdio.h>

#ifdef PLUGIN
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

static void *idle(void *nothing) { return nothing; }

__attribute__((constructor)) static void start_pool(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, idle, NULL);
  pthread_join(thread, NULL);
}

long work(void) {
  long sum = 0;
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel for schedule(dynamic, 10) num_threads(2)
  for (int i = 0; i < 100; i++) {
    usleep(200);
    omp_set_lock(&lock);
    sum += i;
    omp_unset_lock(&lock);
  }
  double halves = 0;
#pragma omp parallel for reduction(+ : halves) num_threads(2)
  for (int i = 0; i < 100; i++) halves += 0.5;
  return sum + halves;
}
#else
#include <dlfcn.h>
#include <mpi.h>

int main(int argc, char **argv) {
  long (*work[8])(void);
  MPI_Init(&argc, &argv);
  for (int i = 1; i < argc; i++) work[i] = dlsym(dlopen(argv[i], RTLD_NOW | RTLD_LOCAL), "work");
  for (int i = 1; i < argc; i++) printf("%ld\n", work[i]());
  MPI_Finalize();
}
#endif
