// Every function decides by the input.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

static int input, total;

namespace solver {
template <class T> void leaf(T step) {
    if (input) // in leaf
        total += step;
}

void middle() {
    if (input) // in middle
        total += 10;
    leaf(1);
}
} // namespace solver

int main(int, char **words) {
    input = std::atoi(words[1]);
    solver::middle();
    solver::leaf(2);
    if (input) // in main
        total += 100;
    std::printf("%d\n", std::max(total, 1));
}
