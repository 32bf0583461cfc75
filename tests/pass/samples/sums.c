/* Loops with no decision inside, and arithmetic whose every bit is printed. */
#include <math.h>
#include <stdio.h>

enum { SIZE = 1000 };
static double x[SIZE], y[SIZE];

double scaled(double value) { return 1.7 * value; }

__attribute__((noinline)) void add(int rows, int size, double *to, const double *from) {
    for (int row = 0; row < rows; row++)
        for (int i = 0; i < size; i++) /* vectorises: through a call */
            to[i] += scaled(from[i]) + fabs(from[i]);
}

__attribute__((noinline)) int sum(int size, const int *terms) {
    int total = 0;
    for (int i = 0; i < size; i++) /* vectorises: a reduction */
        total += terms[i];
    return total;
}

int main(int argc, char **argv) {
    static int terms[SIZE];
    for (int i = 0; i < SIZE; i++) {
        x[i] = i % 3 ? sin(i) : 1.0 / (i + argc);
        terms[i] = x[i] * 1e6;
    }
    add(7, SIZE - argc, y, x);
    double norm = 0;
    for (int i = 0; i < SIZE; i++)
        norm += y[i] * y[i] + x[i];
    printf("%a %d %d\n", sqrt(norm), sum(SIZE - argc, terms), argv[argc] == NULL);
    return 0;
}
