/* A column of a matrix and two overlapping 2 MB windows of an array, all in flight at once.
 * Only the bytes that a datatype selects are compared: the other columns differ in every run. */
#include <unistd.h>

#include "../input.h"

enum { SIDE = 64, WINDOW = 1 << 18, SHIFT = WINDOW / 2 };

static double matrix[SIDE][SIDE], array[2 * WINDOW];

static void produce(MPI_Datatype column, double last)
{
    MPI_Request requests[3];
    for (int row = 0; row < SIDE; row++) {
        matrix[row][0] = row;
        matrix[row][1] = getpid();
    }
    for (int i = 0; i < SHIFT + WINDOW; i++)
        array[i] = 1;
    array[SHIFT + WINDOW - 1] = last;
    MPI_Isend(matrix, 1, column, 1, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(array, WINDOW, MPI_DOUBLE, 1, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(array + SHIFT, WINDOW, MPI_DOUBLE, 1, 2, MPI_COMM_WORLD, &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
}

static void consume(MPI_Datatype column)
{
    MPI_Request requests[3];
    MPI_Irecv(matrix, 1, column, 0, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(array, WINDOW, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Irecv(array + WINDOW, WINDOW, MPI_DOUBLE, 0, 2, MPI_COMM_WORLD, &requests[2]);
    for (int i = 0; i < 3; i++) {
        int which;
        MPI_Waitany(3, requests, &which, MPI_STATUS_IGNORE);
    }
    double sum = 0;
    for (int i = 0; i < 2 * WINDOW; i++)
        sum += array[i];
    printf("column ends with %g, windows add up to %g\n", matrix[SIDE - 1][0], sum);
}

int main(int argc, char **argv)
{
    double last;
    MPI_Datatype column;
    int rank = start(&argc, &argv, 2);
    read_input(argc, argv, &last, 1);
    MPI_Type_vector(SIDE, 1, SIDE, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    if (rank == 0)
        produce(column, last);
    else
        consume(column);
    MPI_Type_free(&column);
    MPI_Finalize();
    return 0;
}
