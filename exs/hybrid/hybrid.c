/* Each rank's threads integrate their strips of a function, and the ranks add up the parts.
 * A strip is refined if the function is steep there. The input is the steepness that counts.
 *
 * Which thread gets which strip is up to the schedule, and so are the last digits of the sum. */
#include <math.h>

#include "../input.h"

enum { RANKS = 2, STRIPS = 400, STEPS = 2000 };

static double height(double x)
{
    return sin(x) + 1 / (1 + 100 * (x - 7.3) * (x - 7.3));
}

static double area(double from, double width, int steps)
{
    double sum = 0;
    for (int i = 0; i < steps; i++)
        sum += height(from + (i + 0.5) * width / steps);
    return sum * width / steps;
}

int main(int argc, char **argv)
{
    double steep, total = 0, width = 10.0 / (RANKS * STRIPS);
    int rank = start(&argc, &argv, RANKS);
    read_input(argc, argv, &steep, 1);
#pragma omp parallel for schedule(dynamic) reduction(+ : total)
    for (int strip = 0; strip < STRIPS; strip++) {
        double from = (rank * STRIPS + strip) * width;
        double slope = (height(from + width) - height(from)) / width;
        if (slope > steep)
            total += area(from, width, 4 * STEPS);
        else
            total += area(from, width, STEPS);
    }
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("the area is %.17g\n", total);
    MPI_Finalize();
    return 0;
}
