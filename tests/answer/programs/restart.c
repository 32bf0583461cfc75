/* usage: restart FIRST-STEP SAVED-ARRAYS
 * A running mean is part of the state, so a restart file with one array lacks it. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef WATCH
#include <provscope.h>
#endif

enum { CELLS = 8 };

static struct {
    double t[CELLS];
    double mean[CELLS];
} state;

static void transfer(int rank, const char *mode, int arrays) {
    char name[32];
    snprintf(name, sizeof name, "restart.%d", rank);
    FILE *file = fopen(name, mode);
    if (*mode == 'r' ? !fread(&state, sizeof state.t, arrays, file) : !fwrite(&state, sizeof state.t, arrays, file))
        abort();
    fclose(file);
}

int main(int argc, char **argv) {
    int rank, first = atoi(argv[1]), arrays = atoi(argv[2]), cells[] = {1, 2};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < CELLS; i++)
        state.t[i] = 280 + sin(i + CELLS * rank);
    if (first > 1)
        transfer(rank, "r", arrays);
    double start = state.t[0];
    MPI_Allreduce(MPI_IN_PLACE, &start, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    for (int step = first; step <= 10; step++) {
        double total = 0;
        for (int i = 0; i < CELLS; i++) {
            state.t[i] = 0.9 * state.t[i] + 0.1 * state.t[(i + 1) % CELLS];
            state.mean[i] = 0.8 * state.mean[i] + 0.2 * state.t[i];
            total += state.t[i] += step % 4 == 0 ? 1e-3 * state.mean[i] : 0;
        }
#ifdef WATCH
        provscope_step(step);
        provscope_watch("t", state.t, CELLS);
        provscope_watch("mean", state.mean, CELLS);
        provscope_watch("cells", cells, 2);
#endif
        MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* each step */
        if (step == 5)
            transfer(rank, "w", arrays);
    }
    (void)cells;
    return MPI_Finalize();
}
