// The order in which arguments are worked out depends on the compiler.
#include <cstdio>
#include <mpi.h>
#include <vector>
static unsigned state;

static double draw() {
  state = state * 1664525u + 1013904223u;
  return (state >> 8) / 16777216.0;
}

struct Spot {
  double x, y;

  Spot(double across, double up) : x(across), y(up) {}
};

static Spot scatter() { return Spot(draw(), draw()); }

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  state = 7 + rank;
  std::vector<Spot> spots;
  for (int i = 0; i < 50; i++)
    spots.push_back(scatter());
  for (int step = 0; step < 4; step++) {
    int gone = 0, total;
    for (auto &s : spots) {
      s.x += 0.1;
      if (s.x > 1)
        gone++;
    }
    MPI_Allreduce(&gone, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (!rank)
      printf("%d\n", total);
  }
  MPI_Finalize();
}
