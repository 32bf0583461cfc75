/* Gathers in order of arrival, and then does as its argument says. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, size, value;
    const char *order = argc > 1 ? argv[1] : "0";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0) {
        for (int i = 1; i < size; i++)
            MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        printf("computed\n");
        fflush(stdout);
    } else {
        value = strcmp(order, "other") ? 1 : 2;
        MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (!strcmp(order, "hang")) {
        printf("pid %d\n", (int)getpid());
        fflush(stdout);
        sleep(100);
    }
    if (!strcmp(order, "crash"))
        raise(SIGSEGV);
    MPI_Finalize();
    return atoi(order);
}
