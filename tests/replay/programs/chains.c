/* Reaches one MPI call through random chains of functions, and prints each chain, and how often
 * the stack was unwound. Chains of one length differ only in their return addresses. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

#define ROUNDS 2000

static int unwindings;

_Unwind_Reason_Code _Unwind_Backtrace(_Unwind_Trace_Fn each, void *argument) {
  unwindings++;
  return ((__typeof__(_Unwind_Backtrace) *)dlsym(RTLD_NEXT, __func__))(each, argument);
}

static void follow(int chain);
static void left(int chain) { follow(chain); }
static void right(int chain) { follow(chain); }

/* The bits below the highest choose the functions. */
static void follow(int chain) {
  if (chain == 1)
    MPI_Barrier(MPI_COMM_SELF);
  else
    (chain % 2 ? left : right)(chain / 2);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int chains[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) chains[round] = 1 + rand() % 31;
  unwindings = 0;
  for (int round = 0; round < ROUNDS; round++) follow(chains[round]);
  /* The recorder unwinds for each printed line too. */
  fprintf(stderr, "unwindings: %d\n", unwindings);
  for (int round = 0; round < ROUNDS; round++) printf("%d\n", chains[round]);
  return MPI_Finalize();
}
