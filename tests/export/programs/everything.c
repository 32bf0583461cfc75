/* Every collective on every kind of communicator, and every way to send. 3 or more ranks.
 * The messages are too large for SimGrid to buffer, so a wrong lowering deadlocks. */
#include <mpi.h>
#include <stdlib.h>

enum { N = 20000, MOST = 8 };
static int out[2 * MOST * N], in[2 * MOST * N];

#define BOTH(blocking, posting, ...)                                                              \
    do {                                                                                          \
        MPI_Request request;                                                                      \
        MPI_##blocking(__VA_ARGS__);                                                              \
        MPI_##posting(__VA_ARGS__, &request);                                                     \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                                                    \
    } while (0)

/* `peers` is the size of the group that data goes to. */
static void collectives(MPI_Comm comm, int rank, int peers, int root) {
    int counts[MOST], pairs[MOST], starts[MOST], own = N + rank;
    for (int peer = 0; peer < peers; peer++) {
        counts[peer] = N + peer;
        pairs[peer] = N + peer + rank;
        starts[peer] = 2 * N * peer;
    }
    BOTH(Barrier, Ibarrier, comm);
    BOTH(Bcast, Ibcast, out, N, MPI_INT, root, comm);
    BOTH(Reduce, Ireduce, out, in, N, MPI_INT, MPI_SUM, root, comm);
    BOTH(Allreduce, Iallreduce, out, in, N, MPI_INT, MPI_SUM, comm);
    BOTH(Gather, Igather, out, N, MPI_INT, in, N, MPI_INT, root, comm);
    BOTH(Gatherv, Igatherv, out, own, MPI_INT, in, counts, starts, MPI_INT, root, comm);
    BOTH(Scatter, Iscatter, out, N, MPI_INT, in, N, MPI_INT, root, comm);
    BOTH(Scatterv, Iscatterv, out, counts, starts, MPI_INT, in, own, MPI_INT, root, comm);
    BOTH(Allgather, Iallgather, out, N, MPI_INT, in, N, MPI_INT, comm);
    BOTH(Allgatherv, Iallgatherv, out, own, MPI_INT, in, counts, starts, MPI_INT, comm);
    BOTH(Alltoall, Ialltoall, out, N, MPI_INT, in, N, MPI_INT, comm);
    BOTH(Alltoallv, Ialltoallv, out, pairs, starts, MPI_INT, in, pairs, starts, MPI_INT, comm);
    int inter;
    MPI_Comm_test_inter(comm, &inter);
    if (inter)
        return;
    BOTH(Scan, Iscan, out, in, N, MPI_INT, MPI_SUM, comm);
    BOTH(Exscan, Iexscan, out, in, N, MPI_INT, MPI_SUM, comm);
    BOTH(Reduce_scatter, Ireduce_scatter, out, in, counts, MPI_INT, MPI_SUM, comm);
    BOTH(Reduce_scatter_block, Ireduce_scatter_block, out, in, N, MPI_INT, MPI_SUM, comm);
    MPI_Bcast(out, 0, MPI_INT, root, comm);
    MPI_Allreduce(out, in, 0, MPI_INT, MPI_SUM, comm);
    MPI_Alltoall(out, 0, MPI_INT, in, 0, MPI_INT, comm);
}

static void within(MPI_Comm comm) {
    int rank, size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    collectives(comm, rank, size, size / 2);
}

static void between(MPI_Comm half, int is_first) {
    int rank, peers;
    MPI_Comm inter;
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, is_first, 5, &inter);
    MPI_Comm_rank(inter, &rank);
    MPI_Comm_remote_size(inter, &peers);
    collectives(inter, rank, peers, !is_first ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL);
}

static void neighbours(int size) {
    int open = 0;
    MPI_Comm line;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &open, 0, &line);
    BOTH(Neighbor_allgather, Ineighbor_allgather, out, N, MPI_INT, in, N, MPI_INT, line);
    BOTH(Neighbor_alltoall, Ineighbor_alltoall, out, N, MPI_INT, in, N, MPI_INT, line);
}

static void ring(MPI_Comm comm) {
    int rank, size, index, flag = 0;
    MPI_Request r[2];
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    MPI_Sendrecv(out, N, MPI_INT, next, 1, in, N, MPI_INT, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, N, MPI_INT, rank, 2, in, N, MPI_INT, rank, 2, comm, MPI_STATUS_IGNORE);
    MPI_Bsend(out, N, MPI_INT, next, 3, comm);
    MPI_Probe(previous, 3, comm, MPI_STATUS_IGNORE);
    MPI_Recv(in, N, MPI_INT, previous, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
    MPI_Issend(out, N, MPI_INT, next, 4, comm, &r[0]);
    MPI_Irecv(in, N, MPI_INT, MPI_ANY_SOURCE, 4, comm, &r[1]);
    MPI_Waitany(2, r, &index, MPI_STATUS_IGNORE);
    while (!flag)
        MPI_Testall(2, r, &flag, MPI_STATUSES_IGNORE);
    MPI_Send_init(out, N, MPI_INT, next, 5, comm, &r[0]);
    MPI_Recv_init(in, N, MPI_INT, previous, 5, comm, &r[1]);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(2, r);
        MPI_Waitall(2, r, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&r[0]);
    MPI_Request_free(&r[1]);
}

int main(int argc, char **argv) {
    int rank, size, room = 4 * sizeof(int) * N;
    MPI_Comm reversed, half;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Buffer_attach(malloc(room), room);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    within(MPI_COMM_WORLD);
    within(reversed);
    within(half);
    within(MPI_COMM_SELF);
    between(half, rank % 2 == 0);
    neighbours(size);
    ring(MPI_COMM_WORLD);
    ring(reversed);
    MPI_Finalize();
    return 0;
}
