// Products that GCC fuses with a sum in another statement, or in another function.
#include <cstdio>
#include <vector>

struct Pair {
  double x, y;
  Pair(double x, double y) : x(x), y(y) {}
  Pair operator*(double by) const { return {x * by, y * by}; }
  Pair operator+(Pair other) const { return {x + other.x, y + other.y}; }
};

static double times(double a, double b) { return a * b; }

__attribute__((noinline)) double mix(double a, double b, double c) {
  double product = -(a * b);
  double copy = product;
  [[maybe_unused]] double unused = product * c + a;
  return copy + c + (times(a, c) + times(b, c));
}

// The sum's product is fused only where the loop is not vectorised.
__attribute__((noinline)) double relax(const std::vector<double> &old, std::vector<double> &next) {
  double change = 0;
  for (size_t i = 1; i < old.size(); i++) {
    next[i] = 0.3 * old[i - 1] + old[i];
    change += (next[i] - old[i]) * 0.7;
  }
  return change;
}

int main(int argc, char **) {
  std::vector<Pair> cells(500, Pair(argc / 3.0, argc / 7.0));
  for (int step = 0; step < 20; step++)
    for (size_t i = 1; i < cells.size(); i++) {
      cells[i] = cells[i] * 0.31 + cells[i - 1];
      cells[i].x = cells[i].x * 0.61 + 0.01;
      cells[i].y = mix(cells[i].x, cells[i].y, 0.1 / i);
    }
  std::vector<double> old, next(5 * cells.size());
  for (Pair cell : cells) {
    old.insert(old.end(), {cell.x, -cell.y, cell.y, cell.x, -cell.x});
    std::printf("%a %a %a\n", cell.x, cell.y, relax(old, next));
  }
}
