/* Each test program prints one line per construct: a digest of who did what, or in what order.
 * The digests steer no branch, so only a planted divergence can change the control flow. */
#define OMPI_SKIP_MPICXX
#include <mpi.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

enum { N = 48, PLANTED = 37 };

/* The logical iteration in which each construct takes another branch, or -1. */
static long planted = -1;
static int owner[N];
static uint64_t order;

/* Makes every run's schedule its own. */
static inline void dawdle(void) {
  unsigned char noise = 0;
  (void)!getrandom(&noise, 1, 0);
  usleep(noise);
}

static inline void detour(void) { (void)getpid(); }

static inline void own(long index) {
  dawdle();
  owner[index] = omp_get_thread_num();
}

static inline void append(uint64_t value) { order = order * 1000003 + value + 1; }

static inline void report(const char *construct) {
  for (int i = 0; i < N; i++) {
    append(owner[i]);
    owner[i] = 0;
  }
  printf("%s %016llx\n", construct, (unsigned long long)order);
  order = 0;
}

/* Terms whose sum depends on the order of adding. */
static inline double term(long i) { return (i % 2 * 2 - 1) * 1e9 / (i + 3) + 1e-3 * i * i; }

static inline void append_bits(double sum) {
  uint64_t bits;
  __builtin_memcpy(&bits, &sum, sizeof bits);
  append(bits);
}

/* The first argument is the planted iteration. */
static inline void start(char **arguments) {
  int level;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
  planted = atol(arguments[1]);
}
