/* The iterated prisoner's dilemma. Two players play tit for tat through a referee, who takes
 * their moves as they come. The input gives the round in which each cheats once, or 0. */
#include "../input.h"

enum { ROUNDS = 10 };
enum { COOPERATE, DEFECT };

/* By own move, then the other's. */
static const int payoff[2][2] = {{3, 0}, {5, 1}};

static void player(int cheating_round)
{
    int other = COOPERATE;
    for (int round = 1; round <= ROUNDS; round++) {
        int move = COOPERATE;
        if (other == DEFECT)
            move = DEFECT;
        if (round == cheating_round)
            move = DEFECT;
        MPI_Send(&move, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Recv(&other, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void referee(void)
{
    int scores[2] = {0, 0};
    for (int round = 1; round <= ROUNDS; round++) {
        int moves[2];
        for (int i = 0; i < 2; i++) {
            int move;
            MPI_Status status;
            MPI_Recv(&move, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
            moves[status.MPI_SOURCE - 1] = move;
        }
        for (int i = 0; i < 2; i++) {
            scores[i] += payoff[moves[i]][moves[1 - i]];
            MPI_Send(&moves[1 - i], 1, MPI_INT, i + 1, 0, MPI_COMM_WORLD);
        }
    }
    printf("scores %d and %d\n", scores[0], scores[1]);
}

int main(int argc, char **argv)
{
    double cheating_rounds[2];
    int rank = start(&argc, &argv, 3);
    read_input(argc, argv, cheating_rounds, 2);
    if (rank == 0)
        referee();
    else
        player((int)cheating_rounds[rank - 1]);
    MPI_Finalize();
    return 0;
}
