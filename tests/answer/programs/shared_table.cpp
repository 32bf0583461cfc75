// Ranks read a shared table while its owner may still fill it. argv[1] says who is slow.
#include <cstdio>
#include <cstdlib>
#include <mpi.h>
#include <unistd.h>
static int rank, slow;

static const double *share(MPI_Comm node, MPI_Win *win) {
  double *table;
  MPI_Aint size;
  int unit;
  MPI_Win_allocate_shared(rank ? 0 : 64 * sizeof(double), sizeof(double), MPI_INFO_NULL, node,
                          &table, win);
  MPI_Win_shared_query(*win, 0, &size, &unit, &table);
  usleep(200000 * ((rank != 0) == slow));
  if (rank == 0)
    for (int i = 0; i < 64; i++)
      table[i] = 1.0 / (i + 1);
  return table;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm node;
  MPI_Win win;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank);
  slow = atoi(argv[1]);
  const double *table = share(node, &win);
  double u = 1, total;
  for (int step = 0; step < 4; step++) {
    u += table[4 * rank + step];
    MPI_Allreduce(&u, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (!rank)
    printf("%.17g\n", total);
  MPI_Win_free(&win);
  MPI_Finalize();
}
