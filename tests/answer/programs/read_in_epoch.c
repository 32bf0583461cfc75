/* A count is put into a neighbour's window, which reads it before the closing fence. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, *slot, count = 5, seen = 0, all;
  MPI_Win win;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &slot, &win);
  *slot = 0;
  MPI_Win_fence(0, win);
  if (rank == 1) {
    usleep(1000 * atoi(argv[1]));
    MPI_Put(&count, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
  } else {
    usleep(200000);
    seen = *slot;
  }
  MPI_Win_fence(0, win);
  int work = 0;
  for (int i = 0; i < seen; i++)
    work += i;
  MPI_Allreduce(&work, &all, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (!rank)
    printf("%d\n", all);
  MPI_Win_free(&win);
  MPI_Finalize();
}
