/* Two sensors send their readings to a monitor, which takes them as they come.
 * Two runs can differ by the order of arrival, and by their input. */
#include <time.h>
#include <unistd.h>

#include "../input.h"

enum { SENSORS = 2, STEPS = 6, LIMIT = 100 };

static double clamp(double reading)
{
    if (reading > LIMIT)
        return LIMIT;
    return reading;
}

static void sensor(const double *readings)
{
    for (int step = 0; step < STEPS; step++) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        usleep(now.tv_nsec % 4999); /* measuring takes a while */
        double value = clamp(readings[step]);
        MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    }
}

static void monitor(void)
{
    double smoothed = 0;
    int alarms = 0, turns = 0, previous = 0;
    for (int i = 0; i < SENSORS * STEPS; i++) {
        double value;
        MPI_Status status;
        MPI_Recv(&value, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        if (status.MPI_SOURCE != previous)
            turns++;
        if (value >= LIMIT)
            alarms++;
        previous = status.MPI_SOURCE;
        smoothed = (smoothed + value) / 2;
    }
    printf("smoothed %.4f, %d turns, %d alarms\n", smoothed, turns, alarms);
}

int main(int argc, char **argv)
{
    double readings[SENSORS * STEPS];
    int rank = start(&argc, &argv, 1 + SENSORS);
    read_input(argc, argv, readings, SENSORS * STEPS);
    if (rank == 0)
        monitor();
    else
        sensor(&readings[(rank - 1) * STEPS]);
    MPI_Finalize();
    return 0;
}
