// A stencil that is written with tiny checked accessors.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Field {
  std::vector<double> cells;
  double &operator()(int i) {
    if (i < 0 || i >= (int)cells.size()) abort();
    return cells[i];
  }
};

static double minmod(double a, double b) { return a * b <= 0 ? 0 : (fabs(a) < fabs(b) ? a : b); }

int main() {
  const int size = 4000;
  Field now{std::vector<double>(size)}, next = now;
  for (int i = 0; i < size; i++) now(i) = sin(0.01 * i);
  for (int step = 0; step < 50000; step++) {
    for (int i = 1; i < size - 1; i++)
      next(i) = now(i) - 0.1 * minmod(now(i + 1) - now(i), now(i) - now(i - 1));
    now.cells.swap(next.cells);
  }
  printf("%.17g\n", now(size / 2));
}
