/* Each rank loses particles in every step, and the ranks add up how many are left. The input is each
 * rank's loss. The program has two bugs, which docs/guide/hangs-and-crashes.md finds. */
#include <assert.h>

#include "../input.h"

enum { RANKS = 3, PARTICLES = 100, STEPS = 8 };

static int lose(int particles, int loss)
{
    if (particles > 0)
        particles -= loss;
    assert(particles >= 0);
    return particles;
}

static int census(int particles)
{
    int total;
    if (particles == 0)
        return 0;
    MPI_Allreduce(&particles, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return total;
}

int main(int argc, char **argv)
{
    double losses[RANKS];
    int rank = start(&argc, &argv, RANKS), particles = PARTICLES, total = 0;
    read_input(argc, argv, losses, RANKS);
    for (int step = 0; step < STEPS; step++) {
        particles = lose(particles, losses[rank]);
        total = census(particles);
    }
    if (rank == 0)
        printf("%d particles are left\n", total);
    MPI_Finalize();
    return 0;
}
