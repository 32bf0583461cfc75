/* Makes every collective and every kind of communicator on three ranks. For each call with data it
 * writes a line to `expected.RANK`: the function, the integers that go in, `>`, those that come out.
 * All else in the buffers is random, and must not reach a hash. */
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROOM = 16, END = -1 };

static int rank, s[ROOM], r[ROOM];
static FILE *expected;
static MPI_Request request;

/* Fills the given places of `buffer`, and notes their values. */
static void put(int *buffer, ...) {
  va_list places;
  for (int i = 0; i < ROOM; i++)
    s[i] = rand(), r[i] = rand();
  va_start(places, buffer);
  for (int at; (at = va_arg(places, int)) != END;)
    fprintf(expected, " %d", buffer[at] = 100 * rank + at);
  va_end(places);
}

static void get(int *buffer, ...) {
  va_list places;
  fprintf(expected, " >");
  va_start(places, buffer);
  for (int at; (at = va_arg(places, int)) != END;)
    fprintf(expected, " %d", buffer[at]);
  va_end(places);
  fprintf(expected, "\n");
}

#define LIST(...) __VA_ARGS__, END
#define ONCE(name, call, in, out) (fprintf(expected, "MPI_" #name), put(LIST in), call, get(LIST out))
#if MPI_VERSION >= 4
#define LARGE(name, in, out, ...) ONCE(name, MPI_##name##_c(__VA_ARGS__), in, out)
#else
#define LARGE(...)
#endif
#define BOTH(name, iname, in, out, ...)                                                            \
  (ONCE(name, MPI_##name(__VA_ARGS__), in, out),                                                   \
   ONCE(iname, (MPI_##iname(__VA_ARGS__, &request), MPI_Wait(&request, MPI_STATUS_IGNORE)), in, out))
/* A place in the list on one rank only. Later places are cut off with it. */
#define ON(who, at) (rank == (who) ? (at) : END)
#define OFF(who, at) (rank != (who) ? (at) : END)

static const int ones[] = {1, 1, 1}, spread[] = {4, 0, 2}, bytes[] = {16, 0, 8};

static void collectives(MPI_Comm c) {
  const MPI_Datatype I = MPI_INT, types[] = {I, I, I};
  BOTH(Barrier, Ibarrier, (s), (r), c);
  BOTH(Bcast, Ibcast, (s, ON(1, 0), 1), (s, OFF(1, 0), 1), s, 2, I, 1, c);
  BOTH(Gather, Igather, (s, 0), (r, ON(2, 0), 1, 2), s, 1, I, r, 1, I, 2, c);
  BOTH(Gatherv, Igatherv, (rank ? s : r, rank ? 0 : 4), (r, ON(0, 4), 0, 2),
       rank ? s : MPI_IN_PLACE, 1, I, r, rank ? NULL : ones, rank ? NULL : spread, I, 0, c);
  BOTH(Scatter, Iscatter, (s, ON(1, 0), 1, 2), (rank == 1 ? s : r, rank == 1), s, 1, I,
       rank == 1 ? MPI_IN_PLACE : r, 1, I, 1, c);
  BOTH(Scatterv, Iscatterv, (s, ON(0, 4), 0, 2), (r, 0), s, ones, spread, I, r, 1, I, 0, c);
  BOTH(Allgather, Iallgather, (r, rank), (r, 0, 1, 2), MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, r, 1, I, c);
  BOTH(Allgatherv, Iallgatherv, (s, 0), (r, 4, 0, 2), s, 1, I, r, ones, spread, I, c);
  BOTH(Alltoall, Ialltoall, (r, 0, 1, 2), (r, 0, 1, 2), MPI_IN_PLACE, 1, I, r, 1, I, c);
  BOTH(Alltoallv, Ialltoallv, (s, 4, 0, 2), (r, 4, 0, 2), s, ones, spread, I, r, ones, spread, I, c);
  BOTH(Alltoallw, Ialltoallw, (s, 4, 0, 2), (r, 4, 0, 2), s, ones, bytes, types, r, ones, bytes, types, c);
  BOTH(Reduce, Ireduce, (s, 0, 1), (r, ON(1, 0), 1), s, r, 2, I, MPI_SUM, 1, c);
  BOTH(Allreduce, Iallreduce, (r, 0, 1), (r, 0, 1), MPI_IN_PLACE, r, 2, I, MPI_SUM, c);
  BOTH(Scan, Iscan, (s, 0), (r, 0), s, r, 1, I, MPI_SUM, c);
  BOTH(Exscan, Iexscan, (s, 0), (r, OFF(0, 0)), s, r, 1, I, MPI_SUM, c);
  BOTH(Reduce_scatter, Ireduce_scatter, (s, 0, 1, 2), (r, 0), s, r, ones, I, MPI_SUM, c);
  BOTH(Reduce_scatter_block, Ireduce_scatter_block, (r, 0, 1, 2), (r, 0), MPI_IN_PLACE, r, 1, I, MPI_SUM, c);
  LARGE(Allgatherv, (s, 0), (r, 4, 0, 2), s, 1, I, r, ((MPI_Count[]){1, 1, 1}), ((MPI_Aint[]){4, 0, 2}), I, c);
}

/* The line has no neighbour before rank 0 or after rank 2. */
#define SIDES(buffer, before, after) (buffer, rank ? before : after, ON(1, after))

static void neighbors(MPI_Comm line) {
  const MPI_Datatype I = MPI_INT, types[] = {I, I};
  const MPI_Aint offsets[] = {16, 0};
  BOTH(Neighbor_allgather, Ineighbor_allgather, (s, 0), SIDES(r, 0, 1), s, 1, I, r, 1, I, line);
  BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, (s, 0), SIDES(r, 4, 0), s, 1, I, r, ones, spread, I, line);
  BOTH(Neighbor_alltoall, Ineighbor_alltoall, SIDES(s, 0, 1), SIDES(r, 0, 1), s, 1, I, r, 1, I, line);
  BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, SIDES(s, 4, 0), SIDES(r, 4, 0), s, ones, spread, I, r,
       ones, spread, I, line);
  BOTH(Neighbor_alltoallw, Ineighbor_alltoallw, SIDES(s, 4, 0), SIDES(r, 4, 0), s, ones, offsets, types,
       r, ones, offsets, types, line);
}

/* The receive is longer than the message, and its datatype is freed before it completes. */
static void derived(MPI_Comm c) {
  MPI_Datatype strided, absolute;
  MPI_Aint addresses[2];
  MPI_Comm after_all_have_posted;
  MPI_Type_vector(4, 1, 2, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  MPI_Get_address(&s[3], &addresses[0]);
  MPI_Get_address(&s[1], &addresses[1]);
  MPI_Type_create_hindexed(2, ones, addresses, MPI_INT, &absolute);
  MPI_Type_commit(&absolute);
  fprintf(expected, "MPI_Rsend");
  put(s, 3, 1, END);
  MPI_Irecv(r, 1, strided, (rank + 2) % 3, 0, c, &request);
  MPI_Type_free(&strided);
  MPI_Comm_dup(c, &after_all_have_posted);
  MPI_Rsend(MPI_BOTTOM, 1, absolute, (rank + 1) % 3, 0, c);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  get(r, 0, 2, END);
  MPI_Type_free(&absolute);
}

static void communicators(MPI_Comm line) {
  MPI_Comm c = MPI_COMM_WORLD, made, side, bridge;
  MPI_Group all;
  int next = (rank + 1) % 3, previous = (rank + 2) % 3;
  MPI_Comm_group(c, &all);
#define USE(call) (call, MPI_Comm_dup(made, &side), MPI_Comm_free(&side), MPI_Comm_free(&made))
  USE(MPI_Comm_dup_with_info(c, MPI_INFO_NULL, &made));
  USE((MPI_Comm_idup(c, &made, &request), MPI_Wait(&request, MPI_STATUS_IGNORE)));
  USE(MPI_Comm_split_type(c, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &made));
  USE(MPI_Comm_create(c, all, &made));
  USE(MPI_Comm_create_group(c, all, 0, &made));
  USE(MPI_Cart_sub(line, ones, &made));
  USE(MPI_Graph_create(c, 3, (int[]){1, 3, 4}, (int[]){1, 0, 2, 1}, 0, &made));
  USE(MPI_Dist_graph_create(c, 1, &rank, ones, &next, ones, MPI_INFO_NULL, 0, &made));
  USE(MPI_Dist_graph_create_adjacent(c, 1, &previous, ones, 1, &next, ones, MPI_INFO_NULL, 0, &made));
#if MPI_VERSION >= 4
  USE((MPI_Comm_idup_with_info(c, MPI_INFO_NULL, &made, &request), MPI_Wait(&request, MPI_STATUS_IGNORE)));
#endif
  MPI_Comm_split(c, rank == 2, rank, &side);
  MPI_Intercomm_create(side, 0, c, rank == 2 ? 0 : 2, 0, &bridge);
  int root = rank == 0 ? MPI_ROOT : rank == 1 ? MPI_PROC_NULL : 0;
  BOTH(Bcast, Ibcast, (s, ON(0, 0)), (s, ON(2, 0)), s, 1, MPI_INT, root, bridge);
  BOTH(Allgather, Iallgather, (s, 0), (r, 0, ON(2, 1)), s, 1, MPI_INT, r, 1, MPI_INT, bridge);
  USE(MPI_Intercomm_merge(bridge, rank == 2, &made));
}

/* Six of a long double's sixteen bytes are never set. */
static void padded(MPI_Comm c) {
  long double value;
  for (unsigned i = 0; i < sizeof value; i++)
    ((volatile char *)&value)[i] = rand();
  *(volatile long double *)&value = rank;
  MPI_Sendrecv_replace(&value, 1, MPI_LONG_DOUBLE, rank, 0, rank, 0, c, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  MPI_Comm line;
  char name[32];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  srand(getpid());
  sprintf(name, "expected.%d", rank);
  expected = fopen(name, "w");
  MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){3}, (int[]){0}, 0, &line);
  collectives(MPI_COMM_WORLD);
  neighbors(line);
  derived(line);
  communicators(line);
  padded(line);
  /* Gives a replay something to force, so that it puts barriers before the collectives. */
  MPI_Iprobe(MPI_ANY_SOURCE, 0, line, &(int){0}, MPI_STATUS_IGNORE);
  fclose(expected);
  return MPI_Finalize();
}
