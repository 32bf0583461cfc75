/* A dot product with an OpenMP reduction; the slow thread merges last. */
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define N 300
static double x[N];
static int slow;

static double dot(void) {
  double s = 0, all;
#pragma omp parallel for reduction(+ : s) schedule(static)
  for (int i = 0; i < N; i++) {
    usleep(1 + 300 * (omp_get_thread_num() == slow));
    s += x[i] * x[i];
  }
  MPI_Allreduce(&s, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return all;
}

int main(int argc, char **argv) {
  int rank, p;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &p);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  slow = atoi(getenv("SLOW"));
  for (int i = 0; i < N; i++)
    x[i] = sin(i + rank) * (1 + i % 17);
  for (int it = 0; it < 6; it++) {
    double n = sqrt(dot());
    for (int i = 0; i < N; i++)
      x[i] = x[i] / n + 0.01 * cos(i * it);
    if (!rank)
      printf("%a\n", n);
  }
  MPI_Finalize();
}
