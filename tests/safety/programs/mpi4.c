/* mpi4 MODE DIGIT, on 3 ranks: uses a form that MPI 4 added. The digit changes what rank 1 sends. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#define MPI_Bcast_init MPIX_Bcast_init
#else
#define HAS_MPI4
#endif

#define IS(name) (strcmp(argv[1], name) == 0)

static int rank, value;

static void dawdle(void) { usleep(1000 * (getpid() % 7)); }

/* The ranks start the two collectives in different orders, which MPI allows. */
static void persistent(MPI_Comm comm) {
  int sum, step;
  MPI_Request both[2];
  MPI_Allreduce_init(&value, &sum, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &both[0]);
  MPI_Bcast_init(&step, 1, MPI_INT, 0, comm, MPI_INFO_NULL, &both[1]);
  for (int round = 0; round < 3; round++) {
    step = round;
    for (int i = 0; i < 2; i++) MPI_Start(&both[(i + rank) % 2]); /* starts */
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    if (step != round || sum < 3) abort();
  }
  for (int i = 0; i < 2; i++) MPI_Request_free(&both[i]);
}

static void race(MPI_Comm comm) {
  dawdle();
  if (rank > 0) MPI_Send(&value, 1, MPI_INT, 0, 0, comm); /* races */
  for (int i = 0; rank == 0 && i < 2; i++)
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
}

static void exposed(MPI_Comm comm) {
  MPI_Win window;
  MPI_Group all, other;
  int *memory, done = 0, peer = 1 - rank;
  MPI_Win_allocate(16, 4, MPI_INFO_NULL, comm, &memory, &window);
  if (rank < 2) {
    MPI_Comm_group(comm, &all);
    MPI_Group_incl(all, 1, &peer, &other);
  }
  if (rank == 0) MPI_Win_post(other, 0, window);
  while (rank == 0 && !done) MPI_Win_test(window, &done);
  if (rank == 1) {
    dawdle();
    MPI_Win_start(other, 0, window);
    MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window); /* puts */
    MPI_Win_complete(window);
  }
  MPI_Win_free(&window);
}

#ifdef HAS_MPI4
static void partitioned(MPI_Comm comm) {
  int parts[4] = {0}, arrived = 0;
  MPI_Request request;
  if (rank == 2) return;
  if (rank == 1) MPI_Psend_init(parts, 4, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &request);
  if (rank == 0) MPI_Precv_init(parts, 4, 1, MPI_INT, 1, 0, comm, MPI_INFO_NULL, &request);
  for (int round = 0; round < 2; round++, arrived = 0) {
    MPI_Start(&request);
    dawdle();
    for (int i = 0; rank == 1 && i < 4; i++) {
      parts[i] = value * i;
      MPI_Pready(i, request); /* marks */
    }
    while (rank == 0 && !arrived) MPI_Parrived(request, 3, &arrived);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (parts[3] < 3) abort();
  }
  MPI_Request_free(&request);
}

static void session(int with_world) {
  MPI_Session own;
  MPI_Group all;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &own);
  if (with_world) MPI_Init(NULL, NULL);
  MPI_Group_from_session_pset(own, "mpi://WORLD", &all);
  MPI_Comm_create_from_group(all, "test", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
  MPI_Group_free(&all);
  MPI_Comm_rank(comm, &rank);
  if (with_world) MPI_Finalize();
  value = rank == 1 ? value : 1;
  race(comm);
  MPI_Comm_free(&comm);
  MPI_Session_finalize(&own);
}
#endif

int main(int argc, char **argv) {
  value = 1 + atoi(argv[2]);
#ifdef HAS_MPI4
  if (IS("session") || IS("session-and-world")) return session(!IS("session")), 0;
#endif
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  value = rank == 1 ? value : 1;
  if (IS("persistent")) persistent(MPI_COMM_WORLD);
  if (IS("exposed")) exposed(MPI_COMM_WORLD);
#ifdef HAS_MPI4
  if (IS("partitioned")) partitioned(MPI_COMM_WORLD);
#endif
#if MPI_VERSION >= 4
  if (IS("large-type")) {
    int same[4] = {0}, got[2];
    MPI_Datatype type;
    MPI_Type_vector_c(2, 1, 1 + value, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv(same, 1, type, rank, 0, got, 2, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* strides */
    MPI_Type_free(&type);
  }
#endif
  MPI_Finalize();
}
