/* MPI lets each of these pass on three ranks. The argument names one. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static const char *wanted;

static int is(const char *fault) { return !strcmp(fault, wanted); }

static void collectives(int rank) {
  double data[4] = {1, 2, 3, 4}, all[12];
  int is_odd = rank == 2, counts[] = {1, 1, is("counts") ? 2 : 1}, places[] = {0, 2, 4};
  MPI_Bcast(data, 1, MPI_DOUBLE, is("root") && is_odd ? 2 : 0, WORLD);
  MPI_Allreduce(data, all, 1, MPI_DOUBLE, !strncmp(wanted, "operator", 8) && is_odd ? MPI_MAX : MPI_SUM, WORLD);
  MPI_Gather(data, is("size") && is_odd ? 1 : 2, MPI_DOUBLE, all, 2, MPI_DOUBLE, 0, WORLD);
  MPI_Gatherv(data, 1, MPI_DOUBLE, all, counts, places, MPI_DOUBLE, 0, WORLD);
  data[0] = INFINITY;
  MPI_Allreduce(data, all, 1, MPI_DOUBLE, MPI_MIN, WORLD);
  if (is("alone") && rank == 0) MPI_Bcast(all, 1, MPI_INT, 0, WORLD);
  if (is("skipped") && !is_odd) MPI_Bcast(all, 1, MPI_INT, 0, WORLD);
  if (is("operator-then-cycle") && rank != 1) MPI_Probe(2 - rank, 0, WORLD, MPI_STATUS_IGNORE);
  if (is("operator-then-error")) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Bcast(all, 1, MPI_DATATYPE_NULL, 0, WORLD);
  }
  if (is("nan") || is("marker")) {
    data[0] = rank == 1 ? NAN : 0;
    MPI_Reduce(data, all, 1, MPI_DOUBLE, MPI_MAX, 0, WORLD);
    if (is("nan")) printf("norm %g\n", data[0]);
    puts("Missing values are NaN");
  }
  for (int found = 0; is("polls") && !found; usleep(1000))
    MPI_Iprobe(MPI_ANY_SOURCE, 99, WORLD, &found, MPI_STATUS_IGNORE);
}

static void messages(int rank) {
  int out = 1, in[2];
  MPI_Request requests[3];
  MPI_Irecv(in, 1, MPI_INT, rank, 4, WORLD, requests);
  MPI_Irecv(in + 1, 1, MPI_INT, rank, is("twins") ? 4 : 5, WORLD, requests + 1);
  MPI_Send(&out, 1, MPI_INT, rank, 4, WORLD);
  MPI_Isend(&out, 1, MPI_INT, rank, is("twins") ? 4 : 5, WORLD, requests + 2);
  out += is("buffer") && rank == 1;
  MPI_Waitall(3, requests, (MPI_Status[3]){0});
  out++;
  if (is("unreceived") && rank == 1) MPI_Send(&out, 1, MPI_INT, 2, 9, WORLD);
  for (int i = 0; i < 3 && is("surplus") && rank == 1; i++) MPI_Send(&out, 1, MPI_INT, 2, 8, WORLD);
  static int late;
  if (is("surplus") && rank == 2) MPI_Irecv(&late, 1, MPI_INT, MPI_ANY_SOURCE, 8, WORLD, requests);
}

static void handles(void) {
  MPI_Datatype kept[100];
  for (int i = 0; i < 100 && is("setup"); i++) {
    MPI_Type_contiguous(i + 1, MPI_INT, kept + i);
    MPI_Type_commit(kept + i);
  }
  for (int step = 0; step < 100; step++) {
    MPI_Datatype pair;
    MPI_Request request;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Isend(0, 0, pair, MPI_PROC_NULL, 0, WORLD, &request);
    if (!is("requests")) MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (!is("types")) MPI_Type_free(&pair);
  }
}

static void overflow(int rank) {
  char data[3] = {0};
  int counts[] = {0, 0, 1}, places[] = {0, 0, -294967296};
  MPI_Gatherv(data, rank == 2, MPI_CHAR, data, counts, places, MPI_CHAR, 0, WORLD);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  wanted = argv[1];
  handles();
  messages(rank);
  collectives(rank);
  if (is("overflow")) overflow(rank);
  MPI_Finalize();
}
