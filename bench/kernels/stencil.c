/* Five-point Jacobi sweeps on a square grid: long inner loops with no decision. Argument: side. */
#include <stdio.h>
#include <stdlib.h>

enum { SWEEPS = 3000 };

static void sweep(int side, const double *restrict from, double *restrict to) {
    for (int row = 1; row < side - 1; row++)
        for (int at = row * side + 1; at < (row + 1) * side - 1; at++)
            to[at] = 0.25 * (from[at - 1] + from[at + 1] + from[at - side] + from[at + side]);
}

int main(int argc, char **argv) {
    int side = argc > 1 ? atoi(argv[1]) : 1000;
    double *even = malloc(sizeof(double) * side * side), *odd = malloc(sizeof(double) * side * side);
    for (int at = 0; at < side * side; at++)
        even[at] = odd[at] = 1 + at % 17;
    for (int done = 0; done < SWEEPS; done += 2) {
        sweep(side, even, odd);
        sweep(side, odd, even);
    }
    double sum = 0;
    for (int at = 0; at < side * side; at++)
        sum += even[at];
    printf("%a\n", sum);
    return 0;
}
