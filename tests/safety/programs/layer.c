/* With -DLAYER, a library between the program and MPI. It counts barriers as a profiler would, and
   gives out memory that only it can read, as a GPU-aware MPI would. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <sys/mman.h>

void *device_number(int value);
int barriers_seen(void);

#ifdef LAYER
static void *device;
static int behind, barriers;

void *device_number(int value) {
  behind = value;
  return device = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int PMPI_Send(const void *from, int n, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  __typeof__(PMPI_Send) *real = dlsym(RTLD_NEXT, "PMPI_Send");
  return real(from == device ? &behind : from, n, type, to, tag, comm);
}
int MPI_Send(const void *, int, MPI_Datatype, int, int, MPI_Comm) __attribute__((alias("PMPI_Send")));

int MPI_Barrier(MPI_Comm comm) {
  barriers++;
  return PMPI_Barrier(comm);
}

int barriers_seen(void) { return barriers; }
#else
int main(int argc, char **argv) {
  int rank, sum = 0, number = 1;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  /* By the last round, the send takes the fast path. */
  for (int round = 0; round < 5; round++) {
    if (rank == 0) MPI_Send(round < 4 ? &number : device_number(38), 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sum += number;
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) printf("%d after %d barrier\n", sum, barriers_seen());
  MPI_Finalize();
}
#endif
