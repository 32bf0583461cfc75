/* Products of a banded CSR matrix with 3 to 11 entries a row: short inner loops. Argument: rows. */
#include <stdio.h>
#include <stdlib.h>

enum { PRODUCTS = 1000, MOST_IN_ROW = 11, BAND = 2000 };

struct matrix {
    int rows, *starts, *columns;
    double *values;
};

static struct matrix random_matrix(int rows) {
    size_t room = (size_t)rows * MOST_IN_ROW;
    struct matrix a = {rows, calloc(rows + 1, sizeof(int)), calloc(room, sizeof(int)),
                       calloc(room, sizeof(double))};
    for (int row = 0; row < rows; row++) {
        int length = 3 + rand() % (MOST_IN_ROW - 2);
        a.starts[row + 1] = a.starts[row] + length;
        for (int at = a.starts[row]; at < a.starts[row + 1]; at++) {
            a.columns[at] = (row + rand() % BAND) % rows;
            a.values[at] = 1.0 / length;
        }
    }
    return a;
}

static void multiply(struct matrix a, const double *x, double *y) {
    for (int row = 0; row < a.rows; row++) {
        double sum = 0;
        for (int at = a.starts[row]; at < a.starts[row + 1]; at++)
            sum += a.values[at] * x[a.columns[at]];
        y[row] = sum;
    }
}

int main(int argc, char **argv) {
    int rows = argc > 1 ? atoi(argv[1]) : 200000;
    struct matrix a = random_matrix(rows);
    double *x = calloc(rows, sizeof(double)), *y = calloc(rows, sizeof(double));
    for (int row = 0; row < rows; row++)
        x[row] = row % 13;
    for (int done = 0; done < PRODUCTS; done += 2) {
        multiply(a, x, y);
        multiply(a, y, x);
    }
    printf("%a\n", x[rows / 2]);
    return 0;
}
