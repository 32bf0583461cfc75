/* Reads a rate from a deck, and prints how a sum decays. */
#include <mpi.h>
#include <stdio.h>

static void my_allreduce(double *value) {
  MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static double decay(double heat, double rate, int step) {
  double weights_of_the_neighbours_in_a_line_that_is_far_too_long_for_the_screen = 0.25;
  if (step > 100) heat = 0;
  if (step >= 3) heat *= 1.5;
  return heat * rate * weights_of_the_neighbours_in_a_line_that_is_far_too_long_for_the_screen;
}

static void unused(void) { puts("never"); }

int main(int argc, char **argv) {
  int rank;
  double heat = 1, rate;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (fscanf(fopen("deck", "r"), "units lj rate %lf", &rate) != 1) unused();
  for (int step = 1; step <= 40; step++) {
    heat = decay(heat, step > 30 ? rate : 1, step);
    my_allreduce(&heat);
    if (rank == 0) printf("step %d heat %.9e\n", step, heat);
  }
  MPI_Finalize();
}
