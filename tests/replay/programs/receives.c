#include "race.h"

#define ANY MPI_ANY_SOURCE, MPI_ANY_TAG
#define EACH_MESSAGE for (int i = 0; i < ALL; i++)

static int value;
static MPI_Status status;
static MPI_Request request;

static void recv(void) {
  EACH_MESSAGE {
    MPI_Recv(&value, 1, MPI_INT, ANY, comm, &status);
    got(value, &status);
  }
}

static void recv_by_tag_without_status(void) {
  EACH_MESSAGE {
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, i >= EACH, comm, MPI_STATUS_IGNORE);
    saw(value);
  }
}

static void irecv_mixed_with_recv(void) {
  for (int i = 0; i < EACH; i++) {
    int first;
    MPI_Irecv(&first, 1, MPI_INT, ANY, comm, &request);
    MPI_Recv(&value, 1, MPI_INT, ANY, comm, &status);
    got(value, &status);
    MPI_Wait(&request, &status);
    got(first, &status);
    assert(request == MPI_REQUEST_NULL);
  }
}

static void sendrecv(void) {
  EACH_MESSAGE {
    MPI_Sendrecv(&i, 1, MPI_INT, MPI_PROC_NULL, 0, &value, 1, MPI_INT, ANY, comm, &status);
    got(value, &status);
  }
}

static void sendrecv_replace(void) {
  EACH_MESSAGE {
    value = i;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 1, 9, ANY, comm, &status);
    got(value, &status);
  }
}

static void send_all_and_take_replies(void) {
  send_all();
  for (int i = 0; rank == 1 && i < ALL; i++) {
    MPI_Recv(&value, 1, MPI_INT, 0, 9, comm, MPI_STATUS_IGNORE);
    assert(value == i);
  }
}

static void persistent(void) {
  int values[2];
  MPI_Request pair[2];
  MPI_Status statuses[2];
  for (int i = 0; i < 2; i++)
    MPI_Recv_init(&values[i], 1, MPI_INT, ANY, comm, &pair[i]);
  for (int i = 0; i < EACH; i++) {
    MPI_Startall(2, pair);
    MPI_Waitall(2, pair, statuses);
    got(values[0], &statuses[0]);
    got(values[1], &statuses[1]);
  }
  MPI_Wait(&pair[0], &status);
  assert(pair[0] != MPI_REQUEST_NULL && status.MPI_TAG == MPI_ANY_TAG);
  for (int i = 0; i < 2; i++)
    MPI_Request_free(&pair[i]);
}

static void send_in_every_mode(void) {
  static char room[EACH * (MPI_BSEND_OVERHEAD + sizeof(int))];
  void *attached;
  int size, values[EACH];
  for (int i = 0; i < EACH; i++)
    values[i] = 100 * rank + i;
  MPI_Buffer_attach(room, sizeof room);
  dawdle(), MPI_Bsend(&values[0], 1, MPI_INT, 0, 0, comm);
  dawdle(), MPI_Ssend(&values[1], 1, MPI_INT, 0, 1, comm);
  dawdle(), MPI_Ibsend(&values[2], 1, MPI_INT, 0, 0, comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  dawdle(), MPI_Issend(&values[3], 1, MPI_INT, 0, 1, comm, &request);
  MPI_Request_free(&request);
  MPI_Bsend_init(&values[4], 1, MPI_INT, 0, 0, comm, &request);
  dawdle(), MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
  MPI_Ssend_init(&values[5], 1, MPI_INT, 0, 1, comm, &request);
  dawdle(), MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
  MPI_Buffer_detach(&attached, &size);
}

static void cancel(void) {
  for (int left = ALL, cancelled, done; left > 0; left -= !cancelled) {
    MPI_Irecv(&value, 1, MPI_INT, ANY, comm, &request);
    dawdle();
    MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    saw(cancelled ? -1 : value);
  }
}

static void recv_what_was_probed(void) {
  MPI_Recv(&value, 1, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, comm, MPI_STATUS_IGNORE);
  got(value, &status);
}

static void probe(void) {
  EACH_MESSAGE {
    MPI_Probe(ANY, comm, &status);
    recv_what_was_probed();
  }
}

static void iprobe(void) {
  EACH_MESSAGE {
    int polls = 0;
    for (int found = 0; !found; polls++)
      MPI_Iprobe(ANY, comm, &found, &status);
    saw(polls);
    recv_what_was_probed();
  }
}

static void mprobe(void) {
  EACH_MESSAGE {
    MPI_Message message;
    MPI_Mprobe(ANY, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
    got(value, &status);
  }
}

static void improbe(void) {
  EACH_MESSAGE {
    MPI_Message message;
    int polls = 0;
    for (int found = 0; !found; polls++)
      MPI_Improbe(ANY, comm, &found, &message, &status);
    saw(polls);
    MPI_Imrecv(&value, 1, MPI_INT, &message, &request);
    MPI_Wait(&request, &status);
    got(value, &status);
  }
}

static void truncated(void) {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  assert(MPI_Send(&value, 1, MPI_INT, 99, 0, comm) != MPI_SUCCESS);
  assert(MPI_Recv(&value, -1, MPI_INT, 1, 0, comm, &status) != MPI_SUCCESS);
  EACH_MESSAGE {
    char too_small;
    int class;
    MPI_Error_class(MPI_Recv(&too_small, 1, MPI_CHAR, ANY, comm, &status), &class);
    assert(class == MPI_ERR_TRUNCATE);
    saw(status.MPI_SOURCE);
  }
}

/* The senders have other ranks there than in the world. */
static void across_groups(void) {
  MPI_Comm side, bridge;
  MPI_Comm_split(comm, rank > 0, -rank, &side);
  MPI_Intercomm_create(side, 0, comm, rank ? 0 : 2, 5, &bridge);
  for (int i = 0; i < (rank ? EACH : ALL); i++) {
    if (rank) {
      dawdle();
      MPI_Send(&rank, 1, MPI_INT, 0, 0, bridge);
    } else {
      MPI_Recv(&value, 1, MPI_INT, ANY, bridge, &status);
      assert(status.MPI_SOURCE == 2 - value);
      saw(value);
    }
  }
  MPI_Comm_free(&bridge);
  MPI_Comm_free(&side);
}

#if MPI_VERSION >= 4
static void isendrecv(void) {
  EACH_MESSAGE {
    value = i;
    if (i % 2)
      MPI_Isendrecv_replace(&value, 1, MPI_INT, 1, 9, ANY, comm, &request);
    else
      MPI_Isendrecv_c(&i, 1, MPI_INT, 1, 9, &value, 1, MPI_INT, ANY, comm, &request);
    MPI_Wait(&request, &status);
    got(value, &status);
  }
}

static void large_count(void) {
  EACH_MESSAGE {
    MPI_Recv_c(&value, 1, MPI_INT, ANY, comm, &status);
    got(value, &status);
  }
}
#define NEWER_RACES {"isendrecv", isendrecv, send_all_and_take_replies}, RACE(large_count)
#else
#define NEWER_RACES
#endif

RUN_RACES(RACE(recv), RACE(recv_by_tag_without_status), RACE(irecv_mixed_with_recv), RACE(sendrecv),
          {"sendrecv_replace", sendrecv_replace, send_all_and_take_replies}, RACE(persistent),
          {"send_modes", recv, send_in_every_mode}, RACE(cancel), RACE(probe), RACE(iprobe),
          RACE(mprobe), RACE(improbe), RACE(truncated),
          {"across_groups", across_groups, across_groups}, NEWER_RACES)
