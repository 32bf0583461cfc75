/* A library between provscope's and MPI's, which prints how often rank 0 made the calls that only
 * the recorder's full path makes for a blocking send, and for a replayed receive. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static int sends, waits;

int PMPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  sends++;
  return NEXT(PMPI_Send)(data, count, type, to, tag, comm);
}

int PMPI_Wait(MPI_Request *request, MPI_Status *status) {
  waits++;
  return NEXT(PMPI_Wait)(request, status);
}

int PMPI_Finalize(void) {
  int rank;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    fprintf(stderr, "calls: %d %d\n", sends, waits);
  return NEXT(PMPI_Finalize)();
}
