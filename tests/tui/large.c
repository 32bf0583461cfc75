/* usage: large DEPTH ROUNDS ODD. Recurses DEPTH deep, and there does ROUNDS rounds of work, of which
 * number ODD takes another branch. With a negative ODD it crashes in that round instead. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>

static volatile long total;

static void work(long round, long odd)
{
    for (int i = 0; i < 1000; i++)
        if (i % 3)
            total++;
    if (round == odd) /* the odd round */
        total = 0;
    if (round == -odd)
        raise(SIGKILL);
}

static void descend(long depth, long rounds, long odd)
{
    if (depth > 0)
        descend(depth - 1, rounds, odd);
    else
        for (long round = 1; round <= rounds; round++)
            work(round, odd);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    descend(atol(argv[1]), atol(argv[2]), atol(argv[3]));
    MPI_Finalize();
    return 0;
}
