/* Sends derived types too large to pack at once, and receives each as plain numbers. The two hashes
   of a message agree only if the recorder walks the type as MPI does. */
#include <mpi.h>
#include <string.h>

enum { N = 200000 };
static int from[8 * N], to[8 * N];

static void exchange(MPI_Datatype type) {
  MPI_Type_commit(&type);
  MPI_Sendrecv(from, 1, type, 0, 0, to, 8 * N, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  MPI_Datatype vector, type;
  MPI_Init(&argc, &argv);
  for (int i = 0; i < 8 * N; i++) from[i] = i;
  int lens[] = {N, 3}, places[] = {2 * N, 5};
  MPI_Aint bytes[] = {12 * N, 8};
  MPI_Type_vector(N / 2, 2, 3, MPI_INT, &vector);
  exchange(vector);
  MPI_Type_create_hvector(2, N, 8 * N, MPI_INT, &type);
  exchange(type);
  MPI_Type_indexed(2, lens, places, MPI_INT, &type);
  exchange(type);
  MPI_Type_create_hindexed(2, lens, bytes, MPI_INT, &type);
  exchange(type);
  MPI_Type_create_indexed_block(2, N, places, MPI_INT, &type);
  exchange(type);
  MPI_Type_create_hindexed_block(2, N, bytes, MPI_INT, &type);
  exchange(type);
  MPI_Type_create_struct(2, (int[]){1, 7}, bytes, (MPI_Datatype[]){vector, MPI_INT}, &type);
  exchange(type);
  MPI_Type_create_resized(vector, 0, 4, &type);
  MPI_Type_contiguous(2, type, &type);
  exchange(type);
  for (int i = 0; i < 2; i++) {
    int order = i ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    MPI_Type_create_subarray(3, (int[]){90, 100, 110}, (int[]){50, 60, 70}, (int[]){1, 2, 3}, order,
                             MPI_INT, &type);
    exchange(type);
  }

  /* The padding of a long double differs on the two sides. */
  long double padded[2][2];
  memset(padded[0], 1, sizeof *padded);
  memset(padded[1], 2, sizeof *padded);
  MPI_Type_contiguous(2, MPI_LONG_DOUBLE, &type);
  MPI_Type_commit(&type);
  MPI_Sendrecv(padded[0], 1, type, 0, 0, padded[1], 2, MPI_LONG_DOUBLE, 0, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Finalize();
}
