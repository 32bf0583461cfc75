/* Particles drift around a ring of cells, one cell a rank. Those that leave go to a neighbour in
 * messages of any length, which are probed for in the order of their arrival. */
#include "../input.h"

enum { RANKS = 3, EACH = 3, ALL = RANKS * EACH, STEPS = 12 };

struct particle {
    double place, speed; /* in cells, and cells a step */
};

struct batch {
    struct particle particles[ALL];
    int count;
};

static void add(struct batch *batch, struct particle particle, double shift)
{
    particle.place += shift;
    batch->particles[batch->count++] = particle;
}

static void move(struct batch *cell, struct batch *left, struct batch *right)
{
    struct batch staying = {.count = 0};
    for (int i = 0; i < cell->count; i++) {
        struct particle particle = cell->particles[i];
        particle.place += particle.speed;
        if (particle.place >= 1)
            add(right, particle, -1);
        else if (particle.place < 0)
            add(left, particle, 1);
        else
            add(&staying, particle, 0);
    }
    *cell = staying;
}

static void take_arrivals(struct batch *cell, int step)
{
    MPI_Status status;
    int numbers;
    MPI_Probe(MPI_ANY_SOURCE, step, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_DOUBLE, &numbers);
    MPI_Recv(&cell->particles[cell->count], numbers, MPI_DOUBLE, status.MPI_SOURCE, step,
             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    cell->count += numbers / 2;
}

int main(int argc, char **argv)
{
    double speeds[ALL];
    struct batch cell = {.count = 0};
    int rank = start(&argc, &argv, RANKS);
    read_input(argc, argv, speeds, ALL);
    for (int i = 0; i < EACH; i++)
        add(&cell, (struct particle){0.5, speeds[rank * EACH + i]}, 0);

    for (int step = 0; step < STEPS; step++) {
        struct batch left = {.count = 0}, right = {.count = 0};
        MPI_Request sends[2];
        move(&cell, &left, &right);
        MPI_Isend(left.particles, 2 * left.count, MPI_DOUBLE, (rank + RANKS - 1) % RANKS, step,
                  MPI_COMM_WORLD, &sends[0]);
        MPI_Isend(right.particles, 2 * right.count, MPI_DOUBLE, (rank + 1) % RANKS, step,
                  MPI_COMM_WORLD, &sends[1]);
        take_arrivals(&cell, step);
        take_arrivals(&cell, step);
        MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
    }

    int counts[RANKS];
    MPI_Gather(&cell.count, 1, MPI_INT, counts, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("particles in each cell: %d %d %d\n", counts[0], counts[1], counts[2]);
    MPI_Finalize();
    return 0;
}
