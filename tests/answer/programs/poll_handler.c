/* A polling loop hands each message to a function that branches on argv[1]. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int mode, sum;

__attribute__((noinline)) void handle(int value) {
  if (mode) {
    puts("path B");
    sum -= value;
  } else
    sum += value;
}

int main(int argc, char **argv) {
  int rank, handled = 0, found, x = 7;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  mode = atoi(argv[1]);
  if (rank)
    for (int i = 0; i < 3; i++) {
      usleep(20000);
      MPI_Send(&x, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
  else {
    while (handled < 3) {
      MPI_Iprobe(1, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
      if (found) {
        MPI_Recv(&x, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        handle(x);
        handled++;
      }
    }
    printf("sum %d\n", sum);
  }
  MPI_Finalize();
}
