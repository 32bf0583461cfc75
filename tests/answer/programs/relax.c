/* A small solver that reads the deck in argv[1], times itself, prints, and writes result.txt. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double relax(double value, double rate) {
  return value * rate + 0.25; /* update */
}

static double sum(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

int main(int argc, char **argv) {
  int rank, steps;
  double start = now(), rate, total = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  FILE *deck = fopen(argv[1], "r");
  if (!deck || fscanf(deck, "steps %d rate %lf", &steps, &rate) != 2)
    MPI_Abort(MPI_COMM_WORLD, 2);
  if (steps < 0)
    puts("never"); /* never runs */
  double value = 1 + rank;
  for (int step = 0; step < steps; step++) {
    value = relax(value, rate);
    total = sum(value);
    if (rank == 0)
      printf("step %d: %.12f\n", step + 1, total);
  }
  double seconds = sum(now() - start);
  if (rank == 0) {
    printf("took %.9f s\n", seconds); /* runs later */
    if (getenv("SHOW_PID"))
      printf("process %d\n", getpid());
    FILE *result = fopen("result.txt", "w");
    fprintf(result, "%.12f\n", total); /* saved */
    fclose(result);
  }
  return MPI_Finalize();
}
