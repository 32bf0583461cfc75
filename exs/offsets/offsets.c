/* Each worker has some records to write to a shared file. Rank 0 works out where each one's end.
 * It has a bug, which docs/guide/tutorial.md hunts. SLOW=N holds rank N up, as a busy node would. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WORKERS = 2 };

static int count_records(int rank)
{
    setenv("SLOW", "0", 0);
    int is_slow = atoi(getenv("SLOW")) == rank;
    usleep(400000 * (rank - 1 + 2 * is_slow));
    return 20 / rank;
}

static void hand_out_offsets(void)
{
    int counts[WORKERS], end = 0;
    for (int i = 0; i < WORKERS; i++)
        MPI_Recv(&counts[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < WORKERS; i++) {
        end += counts[i];
        MPI_Send(&end, 1, MPI_INT, i + 1, 0, MPI_COMM_WORLD);
    }
}

static void write_records(int rank)
{
    int count = count_records(rank), end;
    MPI_Send(&count, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Recv(&end, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (end - count < 0)
        printf("rank %d: write before the start of the file\n", rank);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        hand_out_offsets();
    else
        write_records(rank);
    return MPI_Finalize();
}
