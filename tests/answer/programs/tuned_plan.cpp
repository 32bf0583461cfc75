// A library picks its kernel by timing. With -DLIBRARY, this file is that library.
extern "C" {
int make_plan(int measure);
double run_plan(int plan, const double *x, int n);
}
#ifdef LIBRARY // stands for a system's FFT library, which times two kernels and keeps the faster
#include <chrono>
#include <cstdlib>
#include <unistd.h>

int make_plan(int measure) {
  double took[2] = {0, 1};
  for (int k = 0; measure && k < 2; k++) {
    auto t = std::chrono::steady_clock::now();
    usleep(k == atoi(getenv("BUSY")) ? 50000 : 1000); // the machine is busy during this trial
    took[k] = (std::chrono::steady_clock::now() - t).count();
  }
  return took[1] < took[0];
}

double run_plan(int plan, const double *x, int n) {
  double s = 0;
  for (int i = 0; i < n; i++)
    s += x[plan ? n - 1 - i : i];
  return s / n;
}
#else
#include <cmath>
#include <cstdio>
#include <mpi.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int plan = make_plan(1);
  double u[200], edge;
  for (int i = 0; i < 200; i++)
    u[i] = 0.5 + 0.4 * sin(i + 200 * rank);
  for (int step = 0; step < 40; step++) {
    double mean = run_plan(plan, u, 200);
    for (double &v : u)
      v = 3.9 * v * (1 - v) * 0.99 + 0.01 * mean;
    MPI_Sendrecv(u + 199, 1, MPI_DOUBLE, 1 - rank, 0, &edge, 1, MPI_DOUBLE, 1 - rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    u[0] = 0.5 * (u[0] + edge);
  }
  if (!rank)
    printf("%.17g\n", u[0]);
  MPI_Finalize();
}
#endif
