/* Prints by how many kB the heap grows for many open receives. */
#include <malloc.h>
#include <mpi.h>
#include <stdio.h>

enum { COUNT = 5000 };

static long used(void) {
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

int main(int argc, char **argv) {
  static MPI_Request requests[COUNT];
  MPI_Init(&argc, &argv);
  long before = used();
  for (int tag = 0; tag < COUNT; tag++) MPI_Irecv(NULL, 0, MPI_INT, 0, tag, MPI_COMM_WORLD, &requests[tag]);
  long after = used();
  for (int tag = 0; tag < COUNT; tag++) MPI_Send(NULL, 0, MPI_INT, 0, tag, MPI_COMM_WORLD);
  MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
  printf("%ld", (after - before) / 1000);
  return MPI_Finalize();
}
