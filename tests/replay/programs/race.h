/* Runs a table of races on three ranks. Ranks 1 and 2 send at random moments, rank 0 takes the
 * messages with the construct under test, and prints one line about what it saw. */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EACH = 6, ALL = 2 * EACH };

static int rank;
static MPI_Comm comm;

static inline void dawdle(void) { usleep(rand() % 1500); }

static inline void saw(int value) { printf(" %d", value); }

/* Checks a status against the message, which names its sender and tag. */
static inline void got(int value, const MPI_Status *status) {
  int count;
  MPI_Get_count(status, MPI_INT, &count);
  assert(count == 1 && status->MPI_SOURCE == value / 100 && status->MPI_TAG == value % 2);
  saw(value);
}

static inline void send_all(void) {
  for (int i = 0; i < EACH; i++) {
    int value = 100 * rank + i;
    dawdle();
    MPI_Send(&value, 1, MPI_INT, 0, i % 2, comm);
  }
}

struct race {
  const char *name;
  void (*receiver)(void), (*sender)(void);
};

#define RACE(name) {#name, name, send_all}

#define RUN_RACES(...)                                                                             \
  int main(int argc, char **argv) {                                                                \
    const struct race races[] = {__VA_ARGS__};                                                     \
    MPI_Init(&argc, &argv);                                                                        \
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);                                                          \
    srand(getpid());                                                                               \
    for (unsigned i = 0; i < sizeof races / sizeof *races; i++) {                                  \
      MPI_Comm_dup(MPI_COMM_WORLD, &comm);                                                         \
      if (rank == 0) {                                                                             \
        printf("%s", races[i].name);                                                               \
        races[i].receiver();                                                                       \
        printf("\n");                                                                              \
      } else {                                                                                     \
        races[i].sender();                                                                         \
      }                                                                                            \
      MPI_Comm_free(&comm);                                                                        \
    }                                                                                              \
    return MPI_Finalize();                                                                         \
  }
