/* usage: corners SCENE NUMBER
 * Rare but legal uses of MPI. Each scene follows a wildcard receive, so that a replay steers. */
#include <assert.h>
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF
#define IGNORE MPI_STATUS_IGNORE

static int rank, number, value, errors;
static char **command;
static MPI_Request inner;

static void share(void) {
  MPI_Win window;
  int *memory;
  if (number)
    MPI_Win_allocate_shared(sizeof value, 1, MPI_INFO_NULL, SELF, &memory, &window);
}

static void aborts(void) {
  if (rank == 0)
    MPI_Abort(WORLD, number);
}

/* A negative number is a signal. */
static void ends(void) {
  MPI_Finalize();
  if (rank == 0 && number < 0)
    raise(-number);
  exit(rank == 0 ? number : 0);
}

/* One element of 3 GiB, which MPI has no need to touch. */
static char *huge_element(MPI_Datatype *type) {
  MPI_Type_contiguous(3 << 28, MPI_INT32_T, type);
  MPI_Type_commit(type);
  char *data = calloc(3 << 28, 4);
  assert(data);
  *data = number;
  return data;
}

static void huge(void) {
  MPI_Datatype type;
  char *data = huge_element(&type);
  MPI_Bcast(data, 1, type, 0, SELF);
}

static void count_error(MPI_Comm *comm, int *code, ...) { errors++; }

static void replace(void) {
  MPI_Datatype type;
  MPI_Errhandler handler;
  char *data = huge_element(&type);
  MPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(SELF, handler);
  MPI_Error_class(MPI_Sendrecv_replace(data, 1, type, 0, -7, 0, 0, SELF, IGNORE), &value);
  assert(value == MPI_ERR_TAG && errors == 1);
}

static void timed_op(void *in, void *out, int *count, MPI_Datatype *type) {
  *(int *)out = MPI_Wtime() < -1;
}

/* The operator runs in a blocking call, or else in one that posts or polls. */
static void timed(void) {
  MPI_Op op;
  MPI_Op_create(timed_op, 1, &op);
  if (number) {
    MPI_Allreduce(&rank, &value, 1, MPI_INT, op, WORLD);
    return;
  }
  MPI_Iallreduce(&rank, &value, 1, MPI_INT, op, WORLD, &inner);
  for (int over = 0; !over;)
    MPI_Test(&inner, &over, IGNORE);
}

static void shared(void) {
  MPI_Request pair[2];
  for (int i = 0; i < 2; i++) {
    MPI_Message nothing = MPI_MESSAGE_NO_PROC;
    MPI_Imrecv(&value, 1, MPI_INT, &nothing, &pair[i]);
  }
  MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
  assert(pair[0] == MPI_REQUEST_NULL && pair[1] == MPI_REQUEST_NULL);
}

static void spawn(void) {
  MPI_Comm children;
  MPI_Comm_spawn(command[0], command + 1, 2, MPI_INFO_NULL, 0, WORLD, &children,
                 MPI_ERRCODES_IGNORE);
  MPI_Bcast(&value, 1, MPI_INT, 0, children);
  assert(value == 42);
  /* One child has sent all that it will before the other starts. */
  for (int i = 0; rank == 0 && i < 20; i++)
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, children, IGNORE);
  MPI_Comm_disconnect(&children);
}

static void be_spawned(MPI_Comm parent) {
  value = 42;
  MPI_Bcast(&value, 1, MPI_INT, rank ? MPI_PROC_NULL : MPI_ROOT, parent);
  for (int i = 0; i < 20; i++) {
    if (i == 10)
      MPI_Barrier(WORLD);
    if (i / 10 == rank)
      MPI_Ssend(&value, 1, MPI_INT, 0, 0, parent);
  }
  MPI_Comm_disconnect(&parent);
}

/* The same buffered send, until there is no buffer. */
static void unbuffered(void) {
  static char buffer[1 << 16], data[4096];
  void *detached;
  MPI_Buffer_attach(buffer, sizeof buffer);
  for (int i = 0; rank == 0 && i < 10; i++) {
    if (i == 9)
      MPI_Buffer_detach(&detached, &value);
    MPI_Bsend(data, sizeof data, MPI_CHAR, 0, 0, SELF);
    MPI_Recv(data, sizeof data, MPI_CHAR, 0, 0, SELF, IGNORE);
  }
}

/* Rank NUMBER sends to a plain and a persistent receive. */
static void freed(void) {
  MPI_Comm copy;
  MPI_Request pair[2];
  int values[2];
  MPI_Comm_dup(WORLD, &copy);
  if (rank == 0) {
    MPI_Irecv(&values[0], 1, MPI_INT, MPI_ANY_SOURCE, 0, copy, &pair[0]);
    MPI_Recv_init(&values[1], 1, MPI_INT, MPI_ANY_SOURCE, 1, copy, &pair[1]);
    MPI_Start(&pair[1]);
  }
  for (int tag = 0; tag < 2 && rank == number; tag++)
    MPI_Ssend(&rank, 1, MPI_INT, 0, tag, copy);
  MPI_Comm_free(&copy);
  if (rank == 0) {
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    assert(values[0] == number && values[1] == number && pair[0] == MPI_REQUEST_NULL);
    MPI_Request_free(&pair[1]);
  }
}

/* Rank NUMBER comes to each call only once rank 0, which is waiting there, takes its message. */
static void groups(void) {
  MPI_Comm side, made;
  MPI_Group all;
  MPI_Comm_group(WORLD, &all);
  MPI_Comm_split(WORLD, rank > 0, 0, &side);
  for (int inter = 0; inter < 2; inter++) {
    if (rank == 0)
      MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &inner);
    if (rank == number)
      MPI_Ssend(&rank, 1, MPI_INT, 0, 0, WORLD);
    if (inter)
      MPI_Intercomm_create(side, 0, WORLD, rank == 0, 5, &made);
    else
      MPI_Comm_create_group(WORLD, all, 5, &made);
    if (rank == 0)
      MPI_Wait(&inner, IGNORE);
    assert(rank != 0 || value == number);
    MPI_Barrier(made);
  }
}

static int query(void *state, MPI_Status *status) { return MPI_SUCCESS; }
static int cancel(void *state, int complete) { return MPI_SUCCESS; }
static int finish(void *state) { return MPI_Wait(&inner, IGNORE); }
static int delete(MPI_Comm comm, int key, void *attribute, void *state) { return finish(state); }

static void post_inner(void) {
  assert(inner == MPI_REQUEST_NULL);
  MPI_Irecv(&value, 1, MPI_INT, 0, 0, SELF, &inner);
  MPI_Send(&rank, 1, MPI_INT, 0, 0, SELF);
}

/* Optimised, each callback ends in a tail call. */
static void callbacks(void) {
  MPI_Request outer;
  MPI_Comm copy;
  int key;
  inner = MPI_REQUEST_NULL;
  for (int tests = 0; tests < 2; tests++) {
    post_inner();
    MPI_Grequest_start(query, finish, cancel, NULL, &outer);
    MPI_Grequest_complete(outer);
    tests ? MPI_Test(&outer, &key, IGNORE) : MPI_Request_free(&outer);
  }
  post_inner();
  MPI_Comm_dup(SELF, &copy);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete, &key, NULL);
  MPI_Comm_set_attr(copy, key, NULL);
  MPI_Comm_free(&copy);
  assert(inner == MPI_REQUEST_NULL);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*play)(void);
  } scenes[] = {{"share", share}, {"aborts", aborts},      {"ends", ends},     {"huge", huge},
                {"timed", timed}, {"replace", replace},    {"shared", shared}, {"spawn", spawn},
                {"freed", freed}, {"callbacks", callbacks}, {"groups", groups},
                {"unbuffered", unbuffered}};
  MPI_Comm parent;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) {
    be_spawned(parent);
    return MPI_Finalize();
  }
  command = argv;
  number = atoi(argv[2]);
  MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &value, 1, MPI_INT, MPI_ANY_SOURCE, 0, SELF, IGNORE);
  for (unsigned i = 0; i < sizeof scenes / sizeof *scenes; i++)
    if (!strcmp(argv[1], scenes[i].name))
      scenes[i].play();
  return MPI_Finalize();
}
