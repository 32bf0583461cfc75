/* Each rank follows particles through a shield and sends the weight that gets out to all others,
 * who poll with MPI_Testsome. The estimate depends on the order in which weights arrive.
 * The input gives each rank's cut-off, below which a particle is dropped. */
#include <stdlib.h>
#include <unistd.h>

#include "../input.h"

enum { RANKS = 3, OTHERS = RANKS - 1, CYCLES = 5, PARTICLES = 20, LAYERS = 3 };

static double transport(unsigned short seed[3], double cutoff)
{
    double escaped = 0;
    for (int particle = 0; particle < PARTICLES; particle++) {
        double weight = 1;
        for (int layer = 0; layer < LAYERS; layer++)
            weight *= erand48(seed);
        if (weight >= cutoff)
            escaped += weight;
    }
    return escaped;
}

static double exchange(int rank, double escaped, double estimate)
{
    double weights[OTHERS];
    MPI_Request receives[OTHERS], sends[OTHERS];
    for (int i = 0; i < OTHERS; i++) {
        int other = (rank + 1 + i) % RANKS;
        MPI_Irecv(&weights[i], 1, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, &receives[i]);
        MPI_Isend(&escaped, 1, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, &sends[i]);
    }
    for (int waiting = OTHERS; waiting > 0;) {
        int count, arrived[OTHERS];
        MPI_Testsome(OTHERS, receives, &count, arrived, MPI_STATUSES_IGNORE);
        for (int i = 0; i < count; i++)
            estimate = 0.75 * estimate + 0.25 * weights[arrived[i]];
        waiting -= count;
        usleep(50);
    }
    MPI_Waitall(OTHERS, sends, MPI_STATUSES_IGNORE);
    return estimate;
}

int main(int argc, char **argv)
{
    double cutoffs[RANKS], estimate = 0;
    int rank = start(&argc, &argv, RANKS);
    unsigned short seed[3] = {1, 2, rank};
    read_input(argc, argv, cutoffs, RANKS);
    for (int cycle = 0; cycle < CYCLES; cycle++)
        estimate = exchange(rank, transport(seed, cutoffs[rank]), estimate);
    if (rank == 0)
        printf("estimate %.12f\n", estimate);
    MPI_Finalize();
    return 0;
}
