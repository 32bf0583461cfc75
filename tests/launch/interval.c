/* Times a short sleep. With an argument, a longer one that the original never had comes first. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (argc > 1) {
        usleep(1000000);
        MPI_Wtime();
    }
    double start = MPI_Wtime();
    usleep(1000);
    puts(MPI_Wtime() > start ? "time passed" : "time stood still");
    MPI_Finalize();
    return 0;
}
