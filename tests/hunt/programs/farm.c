// A correct task farm: who does which task changes nothing. It also prints how long it took.
#include <mpi.h>
#include <stdio.h>

enum { TASKS = 6 };

int main(int argc, char **argv) {
  int rank, size, task, done[2] = {-1, 0}, results[TASKS];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  double start = MPI_Wtime();
  if (rank == 0) {
    for (task = 0; task < TASKS + size - 1; task++) {
      MPI_Status status;
      MPI_Recv(done, 2, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
      if (done[0] >= 0)
        results[done[0]] = done[1];
      MPI_Send(&task, 1, MPI_INT, status.MPI_SOURCE, 0, MPI_COMM_WORLD);
    }
    for (task = 0; task < TASKS; task++)
      printf("task %d gave %d\n", task, results[task]);
    printf("took %.9f s\n", MPI_Wtime() - start);
  } else {
    do {
      MPI_Sendrecv(done, 2, MPI_INT, 0, 0, &task, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      done[0] = task, done[1] = task * task;
    } while (task < TASKS);
  }
  MPI_Finalize();
}
