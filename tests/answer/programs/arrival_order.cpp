// Neighbours are found by a non-blocking consensus; their arrival order picks an owner.
#include <cstdio>
#include <cstdlib>
#include <mpi.h>
#include <unistd.h>
#include <vector>

static std::vector<int> discover(int rank, int late) {
  std::vector<int> from;
  MPI_Request send = MPI_REQUEST_NULL, bar;
  usleep(60000 * rank + 300000 * (rank == late));
  if (rank)
    MPI_Issend(&rank, 1, MPI_INT, 0, 5, MPI_COMM_WORLD, &send);
  for (int done = 0, entered = 0; !done;) {
    int hit, x;
    MPI_Status s;
    MPI_Iprobe(MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &hit, &s);
    if (hit) {
      MPI_Recv(&x, 1, MPI_INT, s.MPI_SOURCE, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      from.push_back(s.MPI_SOURCE);
    }
    if (entered)
      MPI_Test(&bar, &done, MPI_STATUS_IGNORE);
    else {
      MPI_Test(&send, &entered, MPI_STATUS_IGNORE);
      if (entered)
        MPI_Ibarrier(MPI_COMM_WORLD, &bar);
    }
  }
  return from;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<int> from = discover(rank, atoi(argv[1]));
  int owner = rank ? 0 : from[0];
  MPI_Bcast(&owner, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (owner == rank)
    printf("rank %d owns the vertex\n", rank);
  MPI_Finalize();
}
