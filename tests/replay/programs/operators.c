/* Reduces with every operator, and last with its own. */
#include <mpi.h>

static void keep(void *from, void *to, int *count, MPI_Datatype *type) {}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Op ops[13] = {MPI_SUM,  MPI_PROD, MPI_MIN,  MPI_MAX,  MPI_LAND,   MPI_LOR,
                    MPI_LXOR, MPI_BAND, MPI_BOR,  MPI_BXOR, MPI_MINLOC, MPI_MAXLOC};
  MPI_Op_create(keep, 1, &ops[12]);
  int from[2] = {1, 2}, to[2];
  for (int i = 0; i < 13; i++)
    MPI_Allreduce(from, to, 1, i < 10 ? MPI_INT : MPI_2INT, ops[i], MPI_COMM_WORLD);
  MPI_Request request;
  MPI_Iscan(from, to, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Bcast(from, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return MPI_Finalize();
}
