/* Jacobi iteration for the temperature of a plate with one hot edge, in strips of rows.
 * The input is the tolerance, which only rank 0 reads. */
#include <math.h>
#include <string.h>

#include "../input.h"

enum { RANKS = 3, ROWS = 4, COLUMNS = 14 };

/* With a halo row above and below. */
static double grid[ROWS + 2][COLUMNS];

static void exchange_halos(int rank)
{
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int below = rank < RANKS - 1 ? rank + 1 : MPI_PROC_NULL;
    MPI_Request requests[4];
    MPI_Irecv(grid[0], COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(grid[ROWS + 1], COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(grid[1], COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(grid[ROWS], COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

/* Returns the largest change. */
static double sweep(void)
{
    double old[ROWS + 2][COLUMNS], change = 0;
    memcpy(old, grid, sizeof old);
    for (int i = 1; i <= ROWS; i++) {
        for (int j = 1; j < COLUMNS - 1; j++) {
            grid[i][j] = (old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1]) / 4;
            change = fmax(change, fabs(grid[i][j] - old[i][j]));
        }
    }
    return change;
}

int main(int argc, char **argv)
{
    double tolerance;
    int rank = start(&argc, &argv, RANKS), sweeps = 0;
    if (rank == 0) {
        read_input(argc, argv, &tolerance, 1);
        for (int j = 0; j < COLUMNS; j++)
            grid[0][j] = 100;
    }
    MPI_Bcast(&tolerance, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (;;) {
        exchange_halos(rank);
        double change = sweep();
        sweeps++;
        MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        if (change < tolerance)
            break;
    }
    if (rank == 0)
        printf("converged after %d sweeps\n", sweeps);
    MPI_Finalize();
    return 0;
}
