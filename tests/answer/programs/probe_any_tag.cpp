// Everyone announces a size, and then sends data. If rank 2 is late by the argument, in
// milliseconds, the data of rank 1 overtakes its size.
#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

enum { SIZE = 1, DATA = 2 };

int main(int argc, char **argv) {
  int rank, late = atoi(argv[1]);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<int> data(8, 1);
  if (rank > 0) {
    int size = 4 * rank;
    usleep(1000 * late * (rank == 2) + 100000 * rank);
    MPI_Send(&size, 1, MPI_INT, 0, SIZE, MPI_COMM_WORLD);
    usleep(500000);
    MPI_Send(data.data(), size, MPI_INT, 0, DATA, MPI_COMM_WORLD);
  } else {
    int sizes[3] = {};
    MPI_Status found;
    for (int sender = 1; sender < 3; sender++) {
      MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found);
      MPI_Recv(&sizes[found.MPI_SOURCE], 1, MPI_INT, found.MPI_SOURCE, found.MPI_TAG, MPI_COMM_WORLD, &found);
    }
    for (int sender = 1; sender < 3; sender++)
      MPI_Recv(data.data(), sizes[sender], MPI_INT, sender, DATA, MPI_COMM_WORLD, &found);
    puts("done");
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
