/* Runs until the file `stop` is there. Its argument says how: with progress, or stuck in step 3. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void converge(void) {
  volatile long rounds = 0;
  while (++rounds % 100000000 || access("stop", F_OK)) {}
}

int main(int argc, char **argv) {
  int rank, is_over = 0, has_come = 0, cut_short = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; !is_over; step++) {
    const char *how = step == 2 ? argv[1] : "";
    if (step == 2 && rank == 0) fclose(fopen("started", "w"));
    if (!strcmp(how, "spin") && rank == 1) converge();
    if (!strcmp(how, "long")) MPI_Barrier(MPI_COMM_WORLD), converge();
    if (!strcmp(how, "sleep") && rank == 1)
      while (access("stop", F_OK)) cut_short += usleep(300000) != 0;
    if (!strcmp(how, "deadlock")) MPI_Recv(0, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    while (!strcmp(how, "poll") && !has_come) MPI_Iprobe(1 - rank, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
    usleep(1000);
    is_over = !access("stop", F_OK) && step > 1;
    MPI_Allreduce(MPI_IN_PLACE, &is_over, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return cut_short;
}
