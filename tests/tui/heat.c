/* Heat spreads along a rod that is shared out among the ranks, until it settles.
 * The argument is the temperature of a flame that rank 1 meets in the fourth step. */
#include <math.h>
#include <mpi.h>
#include <stdlib.h>

enum { CELLS = 4, MAX_STEPS = 50 };

static double rod[CELLS + 2];
static int rank, ranks;

static void exchange(void)
{
    int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
    MPI_Request sends[2];
    MPI_Isend(&rod[1], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &sends[0]);
    MPI_Isend(&rod[CELLS], 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &sends[1]);
    MPI_Recv(&rod[CELLS + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(&rod[0], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
}

static double cool(double heat)
{
    if (heat > 60)
        return cool(heat * 0.75);
    return heat;
}

static double relax(void)
{
    double change = 0;
    for (int i = 1; i <= CELLS; i++) {
        double mean = (rod[i - 1] + rod[i] + rod[i + 1]) / 3;
        change += fabs(mean - rod[i]);
        rod[i] = mean;
    }
    return change;
}

static void solve(double flame)
{
    for (int step = 1; step <= MAX_STEPS; step++) {
        if (rank == 1 && step == 4) {
            if (flame > 50)
                rod[CELLS] = cool(flame);
            else
                rod[CELLS] = flame;
        }
        exchange();
        double change = relax(), total;
        MPI_Allreduce(&change, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        if (step > 4 && total < 6)
            break;
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    solve(atof(argv[1]));
    MPI_Finalize();
    return 0;
}
