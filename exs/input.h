/* The examples' input files are lists of numbers. */
#include <mpi.h>
#include <stdio.h>

static void read_input(int argc, char **argv, double *numbers, int count)
{
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    for (int i = 0; i < count; i++) {
        if (!file || fscanf(file, "%lf", &numbers[i]) != 1) {
            fprintf(stderr, "usage: %s FILE, where FILE holds %d numbers\n", argv[0], count);
            MPI_Abort(MPI_COMM_WORLD, 2);
        }
    }
    fclose(file);
}

/* Starts MPI on exactly `ranks` ranks, and returns this one's number. */
static int start(int *argc, char ***argv, int ranks)
{
    int rank, size;
    MPI_Init(argc, argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != ranks) {
        fprintf(stderr, "%s needs %d ranks\n", (*argv)[0], ranks);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    return rank;
}
