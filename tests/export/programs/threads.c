/* A second thread makes the calls while the first waits. 2 ranks. */
#include <mpi.h>
#include <pthread.h>

static void *exchange(void *rank) {
    int other = 1 - *(int *)rank, value = 0;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, other, 0, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

int main(int argc, char **argv) {
    int rank, provided;
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pthread_create(&thread, NULL, exchange, &rank);
    pthread_join(thread, NULL);
    MPI_Finalize();
    return 0;
}
