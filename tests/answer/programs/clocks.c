/* Reads each kind of clock and seed, and waits with deadlines that come from the clock. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

int main(int argc, char **argv) {
  printf("started at %ld\n", (long)time(NULL));
  MPI_Init(&argc, &argv);
  struct timeval day;
  struct rusage usage;
  unsigned long seed;
  gettimeofday(&day, NULL);
  getrusage(RUSAGE_SELF, &usage);
  if (getrandom(&seed, sizeof seed, 0) < 0)
    return 1;
  printf("%ld %ld %ld %lu\n", (long)day.tv_usec, (long)usage.ru_utime.tv_usec, (long)clock(), seed);

  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += 1;
  pthread_mutex_lock(&mutex);
  printf("waited until %ld: %d\n", deadline.tv_nsec,
         pthread_cond_timedwait(&never, &mutex, &deadline));
  return MPI_Finalize();
}
