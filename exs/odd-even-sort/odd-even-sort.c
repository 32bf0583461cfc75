/* Odd-even transposition sort. Every receive names its source, so only the input matters. */
#include <string.h>

#include "../input.h"

enum { RANKS = 4, SHARE = 4 };

static void insertion_sort(double *keys, int count)
{
    for (int i = 1; i < count; i++) {
        double key = keys[i];
        int j = i;
        for (; j > 0; j--) {
            if (keys[j - 1] <= key)
                break;
            keys[j] = keys[j - 1];
        }
        keys[j] = key;
    }
}

/* The lower rank of a pair keeps the smaller half. */
static void exchange(double *mine, int rank, int partner)
{
    double both[2 * SHARE];
    memcpy(both, mine, sizeof(double[SHARE]));
    MPI_Sendrecv(mine, SHARE, MPI_DOUBLE, partner, 0, both + SHARE, SHARE, MPI_DOUBLE, partner, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    insertion_sort(both, 2 * SHARE);
    memcpy(mine, rank < partner ? both : both + SHARE, sizeof(double[SHARE]));
}

int main(int argc, char **argv)
{
    double keys[RANKS * SHARE], mine[SHARE];
    int rank = start(&argc, &argv, RANKS);
    if (rank == 0)
        read_input(argc, argv, keys, RANKS * SHARE);
    MPI_Scatter(keys, SHARE, MPI_DOUBLE, mine, SHARE, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    insertion_sort(mine, SHARE);
    for (int phase = 0; phase < RANKS; phase++) {
        int partner = (phase + rank) % 2 ? rank - 1 : rank + 1;
        if (partner >= 0 && partner < RANKS)
            exchange(mine, rank, partner);
    }
    MPI_Gather(mine, SHARE, MPI_DOUBLE, keys, SHARE, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (rank == 0)
        for (int i = 0; i < RANKS * SHARE; i++)
            printf("%g%c", keys[i], i + 1 < RANKS * SHARE ? ' ' : '\n');
    MPI_Finalize();
    return 0;
}
