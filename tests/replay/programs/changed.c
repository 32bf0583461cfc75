/* usage: changed SENDER ROUNDS SCENE...
 * Each scene has rounds in which rank SENDER sends to rank 0, which takes from anyone. Replaying
 * with the other sender forces rank 0 to wait for a message that never comes. */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, sender, value, flag;
static MPI_Request request, pair[2];

static void send(void) {
  if (rank == sender)
    MPI_Ssend(&rank, 1, MPI_INT, 0, 0, WORLD);
}

static void post(void) { MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request); }

static void recv(void) { MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE); }

static void test(void) {
  post();
  do
    MPI_Test(&request, &flag, IGNORE);
  while (!flag);
}

static void iprobe(void) {
  MPI_Status status;
  do
    MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &flag, &status);
  while (!flag);
  MPI_Recv(&value, 1, MPI_INT, status.MPI_SOURCE, 0, WORLD, IGNORE);
}

static void mprobe(void) {
  MPI_Message message;
  MPI_Mprobe(MPI_ANY_SOURCE, 0, WORLD, &message, IGNORE);
  MPI_Mrecv(&value, 1, MPI_INT, &message, IGNORE);
}

static void persistent(void) {
  MPI_Recv_init(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
  MPI_Start(&request);
  MPI_Wait(&request, IGNORE);
  MPI_Request_free(&request);
}

/* The receive that is needed was cancelled in the original, and the other way round. */
static void waitany(void) {
  int index;
  for (int i = 0; i < 2; i++)
    MPI_Irecv(&value, 1, MPI_INT, 1 + i, 0, WORLD, &pair[i]);
  MPI_Waitany(2, pair, &index, IGNORE);
  MPI_Cancel(&pair[1 - index]);
  MPI_Wait(&pair[1 - index], IGNORE);
}

static void take(const char *scene) {
  static const struct {
    const char *name;
    void (*take)(void);
  } scenes[] = {{"recv", recv},       {"slow", recv},     {"polled", recv},
                {"test", test},       {"iprobe", iprobe}, {"mprobe", mprobe},
                {"waitany", waitany}, {"barrier", post},  {"persistent", persistent}};
  for (unsigned i = 0; i < sizeof scenes / sizeof *scenes; i++)
    if (!strcmp(scene, scenes[i].name))
      scenes[i].take();
}

/* In the scene `barrier`, nobody waits on the narrowed receive. In `polled`, the others are in a
 * loop of polls that the original never had. */
static void play(const char *scene) {
  value = 0;
  if (rank == 0)
    take(scene);
  if (rank == sender && !strcmp(scene, "slow"))
    sleep(atoi(getenv("DELAY")));
  send();
  if (!strcmp(scene, "polled") && sender == 2) {
    MPI_Ibarrier(WORLD, pair);
    do
      MPI_Test(pair, &flag, IGNORE);
    while (!flag);
  } else {
    MPI_Barrier(WORLD);
  }
  if (rank == 0 && !strcmp(scene, "barrier"))
    MPI_Wait(&request, IGNORE);
  assert(rank != 0 || value == sender);
}

/* Both receives were matched by different senders; now one sender's two messages change places. */
static void overtaken(void) {
  int values[2];
  if (rank == 0) {
    for (int i = 0; i < 2; i++)
      MPI_Irecv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &pair[i]);
  }
  for (int turn = 1; turn <= 2; turn++) {
    MPI_Barrier(WORLD);
    if (rank == (sender == 1 ? turn : 2))
      MPI_Ssend(&turn, 1, MPI_INT, 0, 0, WORLD);
  }
  if (rank == 0)
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  sender = atoi(argv[1]);
  for (int scene = 3; scene < argc; scene++)
    for (int round = 0; round < atoi(argv[2]); round++)
      strcmp(argv[scene], "overtaken") ? play(argv[scene]) : overtaken();
  return MPI_Finalize();
}
