/* Rank 0 waits for a message in the way that argv[1] names. Rank 1 sends it argv[2] milliseconds
 * after rank 0 is ready, which sets how long the wait is. argv[3] is an input. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static volatile int sink;

static int arrived(void)
{
    int flag;
    MPI_Iprobe(1, 0, WORLD, &flag, MPI_STATUS_IGNORE);
    if (flag) /* between the loop and the poll */
        return 1;
    return 0;
}

static void work(int input)
{
    if (input) /* real work */
        sink++;
}

int main(int argc, char **argv)
{
    int rank, value = 0, milliseconds = atoi(argv[2]), input = atoi(argv[3]);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Barrier(WORLD);
    double end = MPI_Wtime() + milliseconds / 1e3;
    if (rank == 1) {
        usleep(1000 * milliseconds);
        value = argv[1][0] == 'r' ? input : 0;
        MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
        return MPI_Finalize();
    }
    switch (argv[1][0]) {
    case 'p':
        do {
            usleep(1000);
            work(input);
        } while (!arrived()); /* plain wait */
        break;
    case 'r': {
        MPI_Request request;
        MPI_Irecv(&value, 1, MPI_INT, 1, 0, WORLD, &request);
        for (int done = 0; !done; usleep(1000)) /* on a request */
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        return MPI_Finalize();
    }
    case 'c':
        while (!arrived()) { /* with a collective */
            usleep(1000);
            MPI_Barrier(MPI_COMM_SELF);
        }
        break;
    case 's':
        while (MPI_Wtime() < end) /* spin */
            usleep(1000);
        break;
    case 't':
        while (MPI_Wtime() < end) { /* time-boxed work */
            usleep(1000);
            work(0);
        }
    }
    MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
