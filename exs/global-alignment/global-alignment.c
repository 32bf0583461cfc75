/* One receive is fed by either of two send sites. The receiver's own trace cannot tell which,
 * so the answer has to come from the sender's. */
#include "../input.h"

enum { ROUNDS = 4, BUDGET = 50 };

static void send_estimate(double side)
{
    double area = 3 * side * side;
    MPI_Send(&area, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
}

static void send_exact(double side)
{
    double area = 3.14159265 * side * side;
    MPI_Send(&area, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    double costs[2 * ROUNDS], total = 0;
    int rank = start(&argc, &argv, 3);
    read_input(argc, argv, costs, 2 * ROUNDS);
    if (rank == 0) {
        for (int i = 0; i < 2 * ROUNDS; i++) {
            double area;
            MPI_Recv(&area, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            total += area;
        }
        printf("total area %.3f\n", total);
    } else {
        for (int round = 0; round < ROUNDS; round++) {
            if (costs[(rank - 1) * ROUNDS + round] > BUDGET)
                send_estimate(round + rank);
            else
                send_exact(round + rank);
        }
    }
    MPI_Finalize();
    return 0;
}
