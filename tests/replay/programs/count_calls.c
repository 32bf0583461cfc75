/* A library between provscope's and MPI's, which prints how many blocking sends and receives of
 * rank 0 took the recorder's full path. The first always does, so those come from its caller. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static struct tally {
  void *first_caller;
  int count;
} sends, receives;

static void note(struct tally *tally, void *caller) {
  if (!tally->first_caller)
    tally->first_caller = caller;
  tally->count += caller == tally->first_caller;
}

int PMPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  note(&sends, __builtin_return_address(0));
  return NEXT(PMPI_Send)(data, count, type, to, tag, comm);
}

int PMPI_Recv(void *data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Status *status) {
  note(&receives, __builtin_return_address(0));
  return NEXT(PMPI_Recv)(data, count, type, from, tag, comm, status);
}

/* A replay posts a receive, and only the full path then waits for it. */
int PMPI_Wait(MPI_Request *request, MPI_Status *status) {
  receives.count++;
  return NEXT(PMPI_Wait)(request, status);
}

int PMPI_Finalize(void) {
  int rank;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    fprintf(stderr, "calls: %d %d\n", sends.count, receives.count);
  return NEXT(PMPI_Finalize)();
}
