#include "race.h"

/* The last request is always null. */
static MPI_Request requests[ALL + 1];
static MPI_Status statuses[ALL + 1];
static int values[ALL], indices[ALL + 1];

static void post(int wildcards) {
  for (int i = 0; i < ALL; i++)
    MPI_Irecv(&values[i], 1, MPI_INT, wildcards ? MPI_ANY_SOURCE : 1 + i % 2, MPI_ANY_TAG, comm,
              &requests[i]);
  requests[ALL] = MPI_REQUEST_NULL;
}

static void waitall(void) {
  post(1);
  MPI_Waitall(ALL + 1, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < ALL; i++)
    saw(values[i]);
}

static void waitany(void) {
  post(0);
  for (int index; MPI_Waitany(ALL + 1, requests, &index, statuses), index != MPI_UNDEFINED;)
    got(values[index], statuses);
}

static void testany(void) {
  int index = 0, done = 0, polls = 0;
  for (post(1); !done || index != MPI_UNDEFINED; polls++) {
    MPI_Testany(ALL + 1, requests, &index, &done, statuses);
    if (index != MPI_UNDEFINED)
      got(values[index], statuses);
  }
  saw(polls);
}

static void some(int (*complete)(int, MPI_Request *, int *, int *, MPI_Status *)) {
  int count = 0, calls = 0;
  for (post(0); count != MPI_UNDEFINED; calls++) {
    complete(ALL + 1, requests, &count, indices, statuses);
    for (int i = 0; i < count; i++)
      got(values[indices[i]], &statuses[i]);
  }
  saw(calls);
}

static void waitsome(void) { some(MPI_Waitsome); }

static void testsome(void) { some(MPI_Testsome); }

static void testall(void) {
  int polls = 0;
  post(1);
  for (int done = 0; !done; polls++)
    MPI_Testall(ALL + 1, requests, &done, statuses);
  for (int i = 0; i < ALL; i++)
    got(values[i], &statuses[i]);
  saw(polls);
}

static void test_in_turn(void) {
  int polls = 0;
  post(0);
  for (int left = ALL, i = 0; left > 0; i = (i + 1) % ALL, polls++) {
    int done, active = requests[i] != MPI_REQUEST_NULL;
    MPI_Test(&requests[i], &done, statuses);
    if (done && active)
      got(values[i], statuses), left--;
  }
  saw(polls);
}

static void get_status(void) {
  post(1);
  for (int i = 0; i < ALL; i++) {
    int polls = 0;
    for (int done = 0; !done; polls++)
      MPI_Request_get_status(requests[i], &done, statuses);
    got(values[i], statuses);
    saw(polls);
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  }
}

/* Small sends that are over at once share one handle inside MPI. */
static void waitany_on_sends(void) {
  for (int i = 0; i < ALL; i++)
    (i % 3 ? MPI_Issend : MPI_Isend)(&rank, 1, MPI_INT, 1 + i % 2, 0, comm, &requests[i]);
  for (int index; MPI_Waitany(ALL, requests, &index, MPI_STATUS_IGNORE), index != MPI_UNDEFINED;)
    saw(index);
}

static void take_sends(void) {
  for (int i = 0; i < EACH; i++) {
    dawdle();
    MPI_Recv(values, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
  }
}

static void test_collective(void) {
  int polls = 0;
  dawdle();
  MPI_Iallreduce(&rank, values, 1, MPI_INT, MPI_SUM, comm, requests);
  for (int done = 0; !done; polls++)
    MPI_Test(requests, &done, MPI_STATUS_IGNORE);
  MPI_Reduce(&polls, values, 1, MPI_INT, MPI_SUM, 0, comm);
  if (rank == 0)
    saw(values[0]);
}

/* MPI's own calls inside I/O are not the program's. */
static void test_file(void) {
  MPI_File file;
  int polls = 0, mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE;
  MPI_File_open(comm, "scratch", mode, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, rank * sizeof rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_iwrite_at(file, rank * sizeof rank, &rank, 1, MPI_INT, requests);
  for (int done = 0; !done; polls++)
    MPI_Test(requests, &done, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  rank ? send_all() : (saw(polls), waitall());
}

static void wtime(void) {
  double start = MPI_Wtime();
  int readings = 0;
  while (MPI_Wtime() < start + 0.001)
    readings++;
  printf(" %d %a", readings, start);
}

static void idle(void) {}

RUN_RACES(RACE(waitall), RACE(waitany), RACE(testany), RACE(waitsome), RACE(testsome),
          RACE(testall), RACE(test_in_turn), RACE(get_status),
          {"waitany_on_sends", waitany_on_sends, take_sends},
          {"test_collective", test_collective, test_collective},
          {"test_file", test_file, test_file}, {"wtime", wtime, idle})
