/* Messages whose ends are hard to pair. Each has its own size. 2 ranks. */
#include <mpi.h>
#include <unistd.h>

#define W MPI_COMM_WORLD

static char data[3][64];

static void sender(MPI_Comm other) {
    MPI_Send(data[0], 1, MPI_BYTE, 1, 7, W); /* first send */
    MPI_Send(data[0], 2, MPI_BYTE, 1, 7, W);
    MPI_Send(data[0], 3, MPI_BYTE, 1, 7, other);
    MPI_Send(data[0], 4, MPI_BYTE, 1, 7, W);
    MPI_Send(data[0], 9, MPI_BYTE, MPI_PROC_NULL, 7, W);
    MPI_Send(data[0], 5, MPI_BYTE, 1, 8, W);
    MPI_Send(data[0], 6, MPI_BYTE, 1, 8, W);
}

static void receiver(MPI_Comm other) {
    MPI_Request early, unwanted;
    MPI_Message claimed;
    int flag;
    MPI_Irecv(data[1], 64, MPI_BYTE, 0, 99, W, &unwanted);
    MPI_Cancel(&unwanted);
    MPI_Wait(&unwanted, MPI_STATUS_IGNORE);
    MPI_Irecv(data[1], 64, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, W, &early);
    MPI_Recv(data[2], 64, MPI_BYTE, 0, 7, W, MPI_STATUS_IGNORE);     /* takes 2 */
    MPI_Recv(data[2], 64, MPI_BYTE, 0, 7, W, MPI_STATUS_IGNORE);     /* takes 4 */
    MPI_Recv(data[2], 64, MPI_BYTE, 0, 7, other, MPI_STATUS_IGNORE); /* takes 3 */
    MPI_Mprobe(0, 8, W, &claimed, MPI_STATUS_IGNORE);
    MPI_Recv(data[2], 64, MPI_BYTE, 0, 8, W, MPI_STATUS_IGNORE);   /* takes 6 */
    MPI_Mrecv(data[2], 64, MPI_BYTE, &claimed, MPI_STATUS_IGNORE); /* takes 5 */
    for (int poll = 0; poll < 2000; poll++)
        MPI_Iprobe(0, 99, W, &flag, MPI_STATUS_IGNORE); /* polls */
    MPI_Wait(&early, MPI_STATUS_IGNORE); /* takes 1 */
}

int main(int argc, char **argv) {
    int rank;
    MPI_Comm other;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(W, &other);
    (rank == 0 ? sender : receiver)(other);
    MPI_Barrier(W); /* before the pause */
    usleep(300000);
    MPI_Barrier(W); /* after the pause */
    MPI_Finalize();
    return 0;
}
