/* Rank 1 is killed while the others wait for it. 3 ranks. */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, value = 0;
    MPI_Request never;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Send(&value, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    } else if (rank == 1) {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Irecv(&value, 1, MPI_INT, 1, 2, MPI_COMM_WORLD, &never);
    MPI_Barrier(MPI_COMM_WORLD);
    /* Rank 1 dies only once the others have logged the barrier, which they say through files. */
    if (rank == 1) {
        while (access("passed-0", F_OK) || access("passed-2", F_OK))
            usleep(1000);
        raise(SIGKILL);
    }
    close(creat(rank ? "passed-2" : "passed-0", 0600));
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
